//! The program, run as a user runs it.

mod account;
mod backtest;
mod charts;
mod defaults;
mod faults;
mod fit;
mod measure;
mod positions;
mod refusals;
mod report;
mod strategies;
mod universe;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// A folder of its own to run in.
struct Scratch(tempfile::TempDir);

struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Arguments are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roofline"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// No backend of this name is built in.
    fn run_without_adapter(&self, arguments: &str) -> Ran {
        self.command(arguments).env("WGPU_BACKEND", "noop").output().unwrap().into()
    }

    /// All the text of a chart, which must be well-formed XML.
    fn chart_text(&self, name: &str) -> String {
        let svg = self.read(name);
        let document = roxmltree::Document::parse(&svg).unwrap();
        assert!(!svg.contains("NaN"), "{name}");
        document
            .descendants()
            .filter(|node| node.is_text())
            .flat_map(|node| node.text())
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(
            !stderr.contains("panicked") && !stderr.contains(['\x1b', '\r']) && !stdout.contains('\x1b'),
            "{stderr}"
        );
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn fails(&self, status: i32, cause: &str) {
        assert!(
            self.status == Some(status) && self.stderr.contains(cause),
            "{:?} for {cause:?}: {}",
            self.status,
            self.stderr
        );
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn skips_gpu() -> bool {
    std::env::var_os("ROOFLINE_SKIP_GPU_TESTS").is_some()
}

/// One-minute closes as a CSV file.
fn prices(bars: usize) -> String {
    let series = roofline::Series::synthetic(bars, 42).unwrap();
    let rows =
        series.closes().iter().zip(0..).map(|(close, bar)| format!("{},{close}\n", 1_700_000_040 + 60 * bar));
    format!("time,close\n{}", rows.collect::<String>())
}
