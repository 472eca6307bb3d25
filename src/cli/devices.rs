//! `roofline devices`

use super::console::Console;
use super::flags::{DeviceFlags, Format};
use crate::engine::gpu::no_adapter;
use crate::error::Result;
use crate::report::devices_table;

/// List the GPU adapters, and show which would be used
#[derive(clap::Args)]
#[command(after_help = "Example:\n  roofline devices --backend vulkan")]
pub struct Args {
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten)]
    device: DeviceFlags,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let (adapters, chosen) = self.device.choice().list()?;
        if adapters.is_empty() {
            console.note(&no_adapter().to_string());
        }
        let table = devices_table(&adapters, chosen);
        console.print(|out| match self.format {
            Format::Table if adapters.is_empty() => Ok(()),
            Format::Table => write!(out, "{table}"),
            Format::Csv => table.write_csv(out),
            Format::Json => {
                writeln!(out, "{:#}", serde_json::json!({ "adapters": adapters, "chosen": chosen }))
            }
        })
    }
}
