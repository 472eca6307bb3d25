//! The backtest shaders.

use super::formulation::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kernel {
    ConvolveBits,
    ConvolveRows,
    SpreadBits,
    SpreadRows,
    PrefixPrices,
    PrefixRows,
    Compare,
    SettleBits,
    SettleTiles,
    GateAnd,
    GateUntil,
    Book,
    Merge,
}

macro_rules! shader {
    ($name:literal) => {
        include_str!(concat!("../../../shaders/", $name, ".wgsl"))
    };
}

impl Kernel {
    #[cfg(test)]
    pub const ALL: [Self; 13] = {
        use Kernel::*;
        [
            ConvolveBits,
            ConvolveRows,
            SpreadBits,
            SpreadRows,
            PrefixPrices,
            PrefixRows,
            Compare,
            SettleBits,
            SettleTiles,
            GateAnd,
            GateUntil,
            Book,
            Merge,
        ]
    };

    /// Each one's entry point and file.
    const SOURCES: [(&'static str, &'static str); 13] = [
        ("convolve_bits", shader!("convolve")),
        ("convolve_rows", shader!("convolve")),
        ("spread_bits", shader!("spread")),
        ("spread_rows", shader!("spread")),
        ("prefix_prices", shader!("prefix")),
        ("prefix_rows", shader!("prefix")),
        ("compare", shader!("compare")),
        ("settle_bits", shader!("settle")),
        ("settle_tiles", shader!("settle")),
        ("gate_and", shader!("gates")),
        ("gate_until", shader!("gates")),
        ("book", shader!("ledger")),
        ("merge", shader!("ledger")),
    ];

    pub fn entry_point(self) -> &'static str {
        Self::SOURCES[self as usize].0
    }

    /// The stage of a call that it belongs to, which is what `roofs` reports.
    pub fn stage(self) -> &'static str {
        match self {
            Self::ConvolveBits | Self::ConvolveRows | Self::PrefixPrices | Self::PrefixRows => "convolve",
            Self::SpreadBits | Self::SpreadRows => "spread",
            Self::Compare => "compare",
            Self::SettleBits | Self::SettleTiles => "settle",
            Self::GateAnd | Self::GateUntil => "gates",
            Self::Book | Self::Merge => "book",
        }
    }

    /// The kernel that settles the doubts that it lists.
    pub fn settler(self) -> Option<Self> {
        match self {
            Self::ConvolveBits | Self::SpreadBits => Some(Self::SettleBits),
            Self::Compare => Some(Self::SettleTiles),
            _ => None,
        }
    }

    /// Whether its workgroups have the [`GroupShape`] that was measured to be best.
    pub fn is_tuned(self) -> bool {
        matches!(
            self,
            Self::ConvolveBits | Self::ConvolveRows | Self::SpreadBits | Self::SpreadRows | Self::Compare
        )
    }
}

/// A workgroup's strips by its tasks. Tasks in one workgroup find the same values in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupShape {
    pub strips: u32,
    pub tasks: u32,
}

impl GroupShape {
    /// The first is used until a measurement prefers another.
    pub const CANDIDATES: [Self; 4] = [
        Self { strips: 64, tasks: 1 },
        Self { strips: 256, tasks: 1 },
        Self { strips: 32, tasks: 4 },
        Self { strips: 64, tasks: 4 },
    ];

    pub fn text(self) -> String {
        format!("{} × {}", self.strips, self.tasks)
    }
}

/// All that a compiled kernel depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub kernel: Kernel,
    pub format: Format,
    pub is_certified: bool,
    pub has_stops: bool,
    pub has_int64: bool,
    pub shape: GroupShape,
}

impl Variant {
    /// Without what its kernel ignores, so that it is not compiled again for that.
    pub fn essential(self) -> Self {
        let is_ledger = self.kernel.stage() == "book";
        let has_reals = self.kernel <= Kernel::Compare;
        Self {
            format: if has_reals { self.format } else { Format::F32 },
            is_certified: self.is_certified && has_reals,
            has_stops: self.has_stops && is_ledger,
            shape: if self.kernel.is_tuned() { self.shape } else { GroupShape::CANDIDATES[0] },
            ..self
        }
    }

    pub fn source(self) -> String {
        let format = match self.format {
            Format::F16 => shader!("format/f16"),
            Format::F32 => shader!("format/f32"),
            Format::F64 => shader!("format/f64"),
        };
        let integer = if self.has_int64 { shader!("integer/native") } else { shader!("integer/portable") };
        [format, integer, shader!("wide"), shader!("common"), Kernel::SOURCES[self.kernel as usize].1]
            .concat()
    }

    pub fn constants(self) -> Vec<(&'static str, f64)> {
        let shape = [("GROUP_STRIPS", self.shape.strips.into()), ("GROUP_TASKS", self.shape.tasks.into())];
        let stops = (self.kernel.stage() == "book").then_some(("STOPS", self.has_stops.into()));
        shape.into_iter().chain([("CERTIFIED", self.is_certified.into())]).chain(stops).collect()
    }
}
