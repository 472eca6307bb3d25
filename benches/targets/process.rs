//! Runs the release program, and measures it from outside.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use serde_json::Value;

pub struct Outcome {
    pub seconds: f64,
    pub peak_megabytes: f64,
    stdout: String,
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("the output is JSON")
    }
}

/// Arguments are separated by spaces. Result files go to `scratch`.
pub fn command(scratch: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roofline"));
    command.current_dir(scratch).args(arguments.split(' ')).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

pub fn run(command: &mut Command) -> Outcome {
    let start = Instant::now();
    let mut child = command.spawn().expect("roofline starts");
    let mut stdout = String::new();
    child.stdout.take().expect("stdout is piped").read_to_string(&mut stdout).expect("the output is text");
    let (succeeded, peak_megabytes) = wait(child);
    assert!(succeeded, "{command:?} failed");
    Outcome { seconds: start.elapsed().as_secs_f64(), peak_megabytes, stdout }
}

#[cfg(unix)]
fn wait(child: Child) -> (bool, f64) {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) > 0);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    (status == 0, usage.ru_maxrss as f64 * unit / 1e6)
}

/// Peak memory is not measured here, so its targets show as missed.
#[cfg(not(unix))]
fn wait(mut child: Child) -> (bool, f64) {
    (child.wait().is_ok_and(|status| status.success()), f64::NAN)
}

/// Each subject's median figure over interleaved rounds.
pub fn medians<const N: usize>(rounds: usize, mut figure: impl FnMut(usize) -> f64) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..rounds).map(|_| std::array::from_fn(&mut figure)).collect();
    std::array::from_fn(|subject| median(rounds.iter().map(|round| round[subject])))
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each subject's least figure over interleaved rounds. Noise only ever adds time.
pub fn least<const N: usize>(rounds: usize, mut figure: impl FnMut(usize) -> f64) -> [f64; N] {
    (0..rounds)
        .fold([f64::INFINITY; N], |best, _| std::array::from_fn(|subject| best[subject].min(figure(subject))))
}
