//! `roofline devices`

use super::console::Console;
use super::flags::{DeviceFlags, Format};
use crate::engine::gpu::{no_adapter, nvidia_remedy};
use crate::error::Result;
use crate::measure::cards::Card;
use crate::report::{cards_table, devices_table};

/// List the GPU adapters, the one that would be used, and the cards that can be estimated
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
        let (adapters, chosen) = self.device.lab().device().choice.list()?;
        if adapters.is_empty() {
            console.line(&format!("note: {}", no_adapter()));
        } else if let Some(remedy) = nvidia_remedy(&adapters) {
            console.line(&format!("warning: {remedy}"));
        }
        let (table, cards) = (devices_table(&adapters, chosen), Card::published());
        console.print(|out| match self.format {
            Format::Table => {
                let adapters = if adapters.is_empty() { String::new() } else { format!("{table}\n") };
                write!(
                    out,
                    "{adapters}Cards that sweep --predict can estimate, with their published peaks:\n{}",
                    cards_table(&cards)
                )
            }
            Format::Csv => table.write_csv(out),
            Format::Json => {
                writeln!(
                    out,
                    "{:#}",
                    serde_json::json!({ "adapters": adapters, "chosen": chosen, "cards": cards })
                )
            }
        })
    }
}
