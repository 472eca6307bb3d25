//! Results go to standard output. Notes and progress go to standard error.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::flags::Format;
use crate::report::hold_writes;
use crate::text::printable;
use crate::{Error, Job, Report, Result, Saved};

const STEPS: u64 = 1000;
/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

#[derive(Clone)]
pub struct Console {
    /// It draws only on a terminal, and only when it is told something, so it takes no time from a measurement.
    bar: ProgressBar,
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
        Self { bar }
    }

    pub fn line(&self, text: &str) {
        self.clear();
        let lines: Vec<_> = text.lines().map(printable).collect();
        // There is nowhere to report a failure to write to standard error.
        writeln!(io::stderr(), "{}", lines.join("\n")).ok();
    }

    /// The bar appears with the first progress, and ends with the next output.
    fn clear(&self) {
        if !self.bar.message().is_empty() {
            self.bar.finish_and_clear();
        }
    }

    /// Shows the job's notes and its progress.
    pub fn follow<Options: Default>(&self, job: Job<Options>) -> Job<Options> {
        let (console, bar) = (self.clone(), self.bar.clone());
        let job = job.on_note(move |note| {
            console.line(&format!("{}: {}", if note.is_warning { "warning" } else { "note" }, note.text))
        });
        job.on_progress(move |doing, share| {
            bar.set_position((share * STEPS as f64) as u64);
            bar.set_message(doing.to_owned());
        })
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

    pub fn show(&self, report: &Report, format: Format) -> Result<()> {
        self.print(|out| match format {
            Format::Table => write!(out, "{report}"),
            Format::Csv => report.write_csv(out),
            Format::Json => report.write_json(out),
        })
    }

    pub fn note_saved(&self, folder: &Path, saved: Saved) {
        self.line(&format!("note: wrote {} to {}", saved.written.join(", "), folder.display()));
        saved.warnings.iter().for_each(|warning| self.line(&format!("warning: {warning}")));
        if !saved.removed.is_empty() {
            self.line(&format!(
                "note: removed {}, which belonged to the earlier run there",
                saved.removed.join(", ")
            ));
        }
    }

    pub fn save(&self, report: &Report, folder: &Path) -> Result<()> {
        report.save(folder).map(|saved| self.note_saved(folder, saved))
    }

    /// Does both even if one fails, so that a measurement is not lost.
    pub fn show_and_save(&self, report: &Report, format: Format, folder: &Path) -> Result<()> {
        self.show(report, format).and(self.save(report, folder)).and(report.gate())
    }
}

/// Skips the exit handlers of GPU drivers, which can crash or hang while their threads are at work.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
