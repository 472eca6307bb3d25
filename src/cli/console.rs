//! Results go to standard output. Notes and progress go to standard error.

use std::io::{self, BufWriter, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::caller::{Caller, Given, Labs, Listener};
use super::flags::Format;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::report::{OutputFolder, Record, Saved, hold_writes};
use crate::setting::as_flags;
use crate::text::printable;

const STEPS: u64 = 1000;
/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub struct Console {
    /// It draws only on a terminal, and only when it is told something, so it takes no time from a measurement.
    bar: ProgressBar,
    labs: Labs,
}

impl Console {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {msg}").expect("the template is valid");
        let bar = ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear);
        let interrupted = bar.clone();
        // Without a handler, Ctrl-C still ends the program, only less tidily.
        ctrlc::set_handler(move || {
            let _no_file_is_half_written = hold_writes();
            interrupted.finish_and_clear();
            writeln!(io::stderr(), "interrupted").ok();
            exit_now(INTERRUPTED);
        })
        .ok();
        Self { bar, labs: Labs::default() }
    }

    pub fn line(&self, text: &str) {
        self.clear();
        let lines: Vec<_> = as_flags(text).lines().map(printable).collect();
        // There is nowhere to report a failure to write to standard error.
        writeln!(io::stderr(), "{}", lines.join("\n")).ok();
    }

    /// The bar appears with the first progress, and ends with the next output.
    fn clear(&self) {
        if !self.bar.message().is_empty() {
            self.bar.finish_and_clear();
        }
    }

    pub fn caller(&self) -> Caller<'_> {
        Caller {
            listener: self,
            labs: &self.labs,
            cancel: Cancel::default(),
            given: Given::default(),
            crew: None,
        }
    }

    /// A reader that stops reading, as `head` does, is no failure.
    pub fn print(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.clear();
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        match write(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::input(format!("cannot write the output: {error}")))
            }
            _ => Ok(()),
        }
    }

    pub fn show(&self, record: &Record, format: Format) -> Result<()> {
        self.print(|out| match format {
            Format::Table => write!(out, "{}", record.document()),
            Format::Csv => record.write_csv(out),
            Format::Json => record.write_json(out),
        })
    }

    pub fn note_saved(&self, folder: &OutputFolder, saved: &Saved) {
        self.note(&format!("wrote {} to {}", saved.written.join(", "), folder.path().display()));
        saved.warnings.iter().for_each(|warning| self.warn(warning));
        if !saved.removed.is_empty() {
            self.note(&format!(
                "removed {}, which belonged to the earlier run there",
                saved.removed.join(", ")
            ));
        }
    }

    /// Does both even if one fails, so that a measurement is not lost.
    pub fn show_and_save(&self, record: &Record, format: Format, folder: &OutputFolder) -> Result<()> {
        self.show(record, format).and(self.save(record, folder))
    }

    pub fn save(&self, record: &Record, folder: &OutputFolder) -> Result<()> {
        record.save(folder, &Default::default()).map(|saved| self.note_saved(folder, &saved))
    }
}

impl Listener for Console {
    fn note(&self, text: &str) {
        self.line(&format!("note: {text}"));
    }

    fn warn(&self, text: &str) {
        self.line(&format!("warning: {text}"));
    }

    fn progress(&self, doing: &str, share: f64) {
        self.bar.set_position((share * STEPS as f64) as u64);
        self.bar.set_message(doing.to_owned());
    }
}

/// Skips the exit handlers of GPU drivers, which can crash or hang while their threads are at work.
fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
