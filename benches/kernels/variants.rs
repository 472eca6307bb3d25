//! The kernels to compile, as a certified fp32 backtest has them.

use std::fmt;

use crate::Result;
use crate::kernel::{self, Choice, GroupShape, Options, Workgroup};
use crate::spirv::{self, Shader};

pub struct Variant(pub kernel::Variant);

impl Variant {
    /// Without the prefix sums in floating point, which only the precision lab runs.
    pub fn all() -> Vec<Self> {
        let mut variants = Vec::new();
        for &kernel in kernel::ALL.iter().filter(|kernel| kernel.workgroup != Workgroup::PerTask) {
            let values = |choice| [false].into_iter().chain(kernel.options.contains(&choice).then_some(true));
            for has_stops in values(Choice::Stops) {
                for has_mirrors in values(Choice::Mirrors) {
                    let options =
                        Options { is_certified: true, has_stops, has_mirrors, ..Options::default() };
                    let variant = |has_int64| {
                        kernel::Variant::new(kernel, options, has_int64, GroupShape::CANDIDATES[0])
                    };
                    variants.extend([true, false].map(variant).map(Self));
                }
            }
        }
        variants
    }

    pub fn name(&self) -> &'static str {
        self.0.kernel.name
    }

    pub fn shader(&self) -> Result<Shader> {
        spirv::translate(&self.0.source(), self.0.kernel.entry_point, &self.0.constants())
    }

    pub fn label(&self) -> String {
        let (integers, options) = (if self.0.has_int64 { "native" } else { "portable" }, self.0.options);
        let parts =
            [Some(integers), options.has_stops.then_some("stops"), options.has_mirrors.then_some("mirrors")];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.name(), self.label())
    }
}
