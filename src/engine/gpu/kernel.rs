//! The backtest kernels, each described once. `make kernel-stats` includes this file, so it uses no other.

macro_rules! shaders {
    ($($name:literal),*) => {
        &[$(include_str!(concat!("../../../shaders/", $name, ".wgsl"))),*]
    };
}

#[derive(Debug)]
pub struct Kernel {
    pub name: &'static str,
    pub entry_point: &'static str,
    /// The part of a call that it belongs to, which is what `roofs` reports.
    pub stage: &'static str,
    /// Joined after a number format, an integer style, `wide.wgsl` and `common.wgsl`.
    files: &'static [&'static str],
    constants: &'static [(&'static str, f64)],
    pub workgroup: Workgroup,
    /// It is compiled again for each value of these.
    pub options: &'static [Choice],
}

/// A field of [`Options`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The format, and whether it is certified.
    Numbers,
    Stops,
    Mirrors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workgroup {
    /// 64 invocations, in a dispatch of one dimension.
    Flat,
    /// Strips by tasks, in the [`GroupShape`] that was measured to be best.
    Tuned,
    /// One for each task.
    PerTask,
}

const USUAL: Kernel = Kernel {
    name: "",
    entry_point: "",
    stage: "",
    files: &[],
    constants: &[],
    workgroup: Workgroup::Flat,
    options: &[],
};
const CONVOLVE: Kernel = Kernel {
    stage: "convolve",
    files: shaders!("slice", "rows", "taps", "values", "convolve"),
    workgroup: Workgroup::Tuned,
    options: &[Choice::Numbers],
    ..USUAL
};
const SPREAD: Kernel =
    Kernel { stage: "spread", files: shaders!("slice", "rows", "taps", "spread"), ..CONVOLVE };
const PREFIX: Kernel = Kernel {
    files: shaders!("slice", "rows", "taps", "values", "prefix"),
    workgroup: Workgroup::PerTask,
    ..CONVOLVE
};
const REFINE: Kernel =
    Kernel { stage: "refine", files: shaders!("slice", "rows", "taps", "refine"), ..USUAL };
const LINES: Kernel =
    Kernel { entry_point: "write_rows", stage: "lines", options: &[Choice::Numbers], ..USUAL };
const SUMS: Kernel =
    Kernel { files: shaders!("slice", "rows", "lines/write", "lines/long", "lines/sums"), ..LINES };
const EMA: Kernel =
    Kernel { files: shaders!("slice", "rows", "lines/write", "lines/scan", "lines/ema"), ..LINES };
const RSI: Kernel = Kernel {
    files: shaders!("slice", "rows", "lines/write", "lines/scan", "lines/float", "lines/rsi"),
    ..LINES
};
const PAIRS: Kernel =
    Kernel { stage: "compare", files: shaders!("slice", "rows", "pairs", "compare"), ..USUAL };
const GATES: Kernel = Kernel { stage: "gates", files: shaders!("gates"), ..USUAL };
const LEDGER: Kernel = Kernel { stage: "book", options: &[Choice::Stops], ..USUAL };

const STEPS: Kernel = Kernel {
    entry_point: "each_value",
    stage: "lines",
    files: shaders!("expressions/fp64", "expressions/steps", "expressions/each"),
    ..USUAL
};
const SCAN: Kernel = Kernel {
    entry_point: "",
    files: shaders!("expressions/fp64", "expressions/steps", "expressions/scan"),
    ..STEPS
};
const SINGLY: Kernel = Kernel {
    stage: "book",
    files: shaders!(
        "ledger",
        "signals",
        "windows",
        "accounts",
        "lines/float",
        "levels",
        "singly/follow",
        "singly/book"
    ),
    constants: &[("SIZED", 1.0)],
    ..USUAL
};

/// Declares each kernel by its name, which is also its entry point unless it has another.
macro_rules! kernels {
    ($($constant:ident = $name:literal $({ $($field:ident: $value:expr),* })? from $base:ident;)*) => {
        $(pub const $constant: &Kernel = &{
            let base = Kernel { $($($field: $value,)*)? ..$base };
            Kernel { name: $name, entry_point: if base.entry_point.is_empty() { $name } else { base.entry_point }, ..base }
        };)*

        #[allow(dead_code, reason = "only the tests and the kernels' statistics go over them all")]
        pub const ALL: &[&Kernel] = &[$($constant),*];
    };
}

kernels! {
    CONVOLVE_BITS = "convolve_bits" from CONVOLVE;
    CONVOLVE_ROWS = "convolve_rows" from CONVOLVE;
    SPREAD_BITS = "spread_bits" from SPREAD;
    SPREAD_ROWS = "spread_rows" from SPREAD;
    PREFIX_PRICES = "prefix_prices" from PREFIX;
    PREFIX_ROWS = "prefix_rows" from PREFIX;
    REFINE_BITS = "refine_bits" from REFINE;
    REFINE_ROWS = "refine_rows" from REFINE;
    FLAT_SUM_ROWS = "flat_sum_rows" { constants: &[("ORDER", 1.0)] } from SUMS;
    RAMP_SUM_ROWS = "ramp_sum_rows" { constants: &[("ORDER", 2.0)] } from SUMS;
    HULL_SUM_ROWS = "hull_sum_rows" { constants: &[("ORDER", 4.0)] } from SUMS;
    EMA_STRIPS = "ema_strips" { entry_point: "scan_strips", options: &[] } from EMA;
    EMA_LINES = "ema_lines" { entry_point: "scan_lines", options: &[] } from EMA;
    EMA_ROWS = "ema_rows" from EMA;
    RSI_STRIPS = "rsi_strips" { entry_point: "scan_strips", options: &[] } from RSI;
    RSI_LINES = "rsi_lines" { entry_point: "scan_lines", options: &[] } from RSI;
    RSI_ROWS = "rsi_rows" from RSI;
    Z_SCORE_ROWS = "zscore_rows" {
        files: shaders!("slice", "rows", "lines/write", "lines/long", "lines/float", "lines/zscore")
    } from LINES;
    EXTREME_ROWS = "extreme_rows" { files: shaders!("slice", "rows", "lines/write", "lines/extremes") } from LINES;
    PLAIN_ROWS = "plain_rows" { files: shaders!("slice", "rows", "lines/write", "lines/plain") } from LINES;
    COLUMN_ROWS = "column_rows" { files: shaders!("slice", "rows", "lines/write", "lines/float", "lines/column") } from LINES;
    GATHER = "gather_values" { entry_point: "", constants: &[("METHOD", 0.0)] } from STEPS;
    LINEAR = "linear_values" { constants: &[("METHOD", 0.0)] } from STEPS;
    MULTIPLY = "multiply_values" { constants: &[("METHOD", 1.0)] } from STEPS;
    DIVIDE = "divide_values" { constants: &[("METHOD", 2.0)] } from STEPS;
    ROOT = "root_values" { constants: &[("METHOD", 3.0)] } from STEPS;
    WEIGH = "weigh_values" { constants: &[("METHOD", 4.0)] } from STEPS;
    CHOOSE = "choose_values" { constants: &[("METHOD", 5.0)] } from STEPS;
    SCAN_BLOCKS = "scan_blocks" from SCAN;
    JOIN_BLOCKS = "join_blocks" from SCAN;
    FINISH_BLOCKS = "finish_blocks" from SCAN;
    COMPARE_VALUES = "compare_values" { files: shaders!("expressions/fp64", "expressions/order") } from PAIRS;
    ENCLOSE = "enclose" { files: shaders!("rows", "enclose") } from PAIRS;
    MARK = "mark" { stage: "refine" } from PAIRS;
    COMPARE = "compare" { options: &[Choice::Numbers] } from PAIRS;
    GATE_AND = "gate_and" from GATES;
    GATE_AND_BEFORE = "gate_and_before" from GATES;
    GATE_UNTIL = "gate_until" from GATES;
    BOOK = "book" { files: shaders!("ledger", "signals", "book") } from LEDGER;
    BOOK_PAIRS = "book_pairs" {
        files: shaders!("slice", "rows", "pairs", "ledger", "book_pairs"),
        options: &[Choice::Stops, Choice::Mirrors]
    } from LEDGER;
    MERGE = "merge" { files: shaders!("ledger", "windows", "accounts", "merge") } from LEDGER;
    MARK_TO_MARKET = "mark_to_market" { files: shaders!("ledger", "signals", "windows", "lines/float", "equity", "mark") } from LEDGER;
    EXIT_TABLES = "exit_tables" { files: shaders!("lines/float", "levels", "exits"), options: &[] } from LEDGER;
    BOOK_SINGLY = "book_singly" from SINGLY;
    MERGE_SINGLY = "merge_singly" from SINGLY;
    MARK_SINGLY = "mark_singly" {
        files: shaders!("ledger", "signals", "windows", "lines/float", "equity", "levels", "singly/follow", "singly/mark")
    } from SINGLY;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    #[default]
    F32,
    F64,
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
}

/// What a job asks of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub format: Format,
    pub is_certified: bool,
    pub has_stops: bool,
    pub has_mirrors: bool,
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kernel {}

impl std::hash::Hash for Kernel {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// All that a compiled kernel depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub kernel: &'static Kernel,
    pub options: Options,
    pub has_int64: bool,
    pub shape: GroupShape,
}

impl Variant {
    /// Without what the kernel ignores, so that it is not compiled again for that.
    pub fn new(kernel: &'static Kernel, options: Options, has_int64: bool, shape: GroupShape) -> Self {
        let heeds = |choice| kernel.options.contains(&choice);
        let options = Options {
            format: if heeds(Choice::Numbers) { options.format } else { Format::F32 },
            is_certified: options.is_certified || !heeds(Choice::Numbers),
            has_stops: options.has_stops && heeds(Choice::Stops),
            has_mirrors: options.has_mirrors && heeds(Choice::Mirrors),
        };
        let shape = if kernel.workgroup == Workgroup::Tuned { shape } else { GroupShape::CANDIDATES[0] };
        Self { kernel, options, has_int64, shape }
    }

    pub fn source(self) -> String {
        let format: &[&str] = match self.options.format {
            Format::F16 => shaders!("format/f16"),
            Format::F32 => shaders!("format/f32"),
            Format::F64 => shaders!("format/f64"),
        };
        let integer: &[&str] =
            if self.has_int64 { shaders!("integer/native") } else { shaders!("integer/portable") };
        [format, integer, shaders!("wide", "common"), self.kernel.files].concat().concat()
    }

    pub fn constants(self) -> Vec<(&'static str, f64)> {
        let mut constants = self.kernel.constants.to_vec();
        constants.extend(self.kernel.options.iter().map(|choice| match choice {
            Choice::Numbers => ("CERTIFIED", f64::from(self.options.is_certified)),
            Choice::Stops => ("STOPS", self.options.has_stops.into()),
            Choice::Mirrors => ("MIRRORS", self.options.has_mirrors.into()),
        }));
        if self.kernel.workgroup == Workgroup::Tuned {
            constants.extend([
                ("GROUP_STRIPS", f64::from(self.shape.strips)),
                ("GROUP_TASKS", self.shape.tasks.into()),
            ]);
        }
        constants
    }
}
