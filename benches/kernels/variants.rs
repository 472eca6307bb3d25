//! The kernels to compile, put together as src/engine/gpu/kernel.rs does for a certified fp32 backtest.

use std::fmt;

use crate::Result;
use crate::spirv::{self, Shader};

macro_rules! shader {
    ($name:literal) => {
        include_str!(concat!("../../shaders/", $name, ".wgsl"))
    };
}

const FILES: [&str; 6] = [
    shader!("convolve"),
    shader!("spread"),
    shader!("compare"),
    shader!("settle"),
    shader!("gates"),
    shader!("ledger"),
];

fn entry_points(file: &str) -> impl Iterator<Item = &str> {
    file.split("@compute").skip(1).filter_map(|rest| Some(rest.split_once("fn ")?.1.split_once('(')?.0))
}

pub struct Variant {
    pub kernel: &'static str,
    file: &'static str,
    pub has_int64: bool,
    pub has_stops: bool,
}

impl Variant {
    pub fn all() -> Vec<Self> {
        let mut variants = Vec::new();
        for (kernel, file) in FILES.into_iter().flat_map(|file| entry_points(file).map(move |it| (it, file)))
        {
            let stops: &[bool] = if file.contains("override STOPS") { &[false, true] } else { &[false] };
            for &has_stops in stops {
                variants.extend([true, false].map(|has_int64| Self { kernel, file, has_int64, has_stops }));
            }
        }
        variants
    }

    /// The workgroup's shape is left at the shaders' default, which is the engine's too.
    pub fn shader(&self) -> Result<Shader> {
        let integer = if self.has_int64 { shader!("integer/native") } else { shader!("integer/portable") };
        let source = [shader!("format/f32"), integer, shader!("wide"), shader!("common"), self.file].concat();
        let stops = self.has_stops.then_some(("STOPS", 1.0));
        let constants: Vec<_> = [("CERTIFIED", 1.0)].into_iter().chain(stops).collect();
        spirv::translate(&source, self.kernel, &constants)
    }

    pub fn label(&self) -> String {
        let integers = if self.has_int64 { "native" } else { "portable" };
        if self.has_stops { format!("{integers}, stops") } else { integers.into() }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.kernel, self.label())
    }
}
