//! Compares the batch models of several runs.

use super::chart::{Caption, Chart, Plot, Scale, colour};
use super::document::{Cell, Document, Table};
use super::record::Record;
use super::sweep::{Study, speedup_curve};
use super::units::{factor, span, times};
use crate::measure::model::{GPU, Line, LineFit};

/// The results in one folder.
pub struct Run {
    pub name: String,
    pub records: Vec<Record>,
}

struct Entry<'a> {
    name: String,
    record: &'a Record,
    study: Study<'a>,
}

impl Entry<'_> {
    fn is_software(&self) -> bool {
        self.record.context().is_some_and(|context| context.is_software())
    }

    fn speedups(&self) -> Vec<(f64, f64)> {
        self.study.model.speedups(self.study.model.best_cpu(), GPU)
    }
}

/// `None` unless there are two runs or more.
pub fn overlay(runs: &[Run]) -> Option<(Document, Option<Chart>)> {
    let [first, _, ..] = runs else { return None };
    let mut document = Document::default();
    for (run, record) in runs[1..].iter().flat_map(|run| run.records.iter().map(move |record| (run, record)))
    {
        let theirs =
            first.records.iter().find(|theirs| theirs.kind() == record.kind()).and_then(Record::context);
        if theirs.zip(record.context()).is_some_and(|(theirs, ours)| !theirs.workload.matches(&ours.workload))
        {
            document.warning(format!(
                "the {} workloads of {} and {} differ, so their times cannot be compared as they stand.",
                record.kind(),
                first.name,
                run.name
            ));
        }
    }
    let entries = runs.iter().flat_map(|run| {
        run.records.iter().filter_map(|record| {
            let name =
                if record.context().is_some() { run.name.clone() } else { format!("{} (fit)", run.name) };
            Some(Entry { name, record, study: record.study()? })
        })
    });
    let entries: Vec<Entry> = entries.collect();
    let [base, others @ ..] = &entries[..] else { return Some((document, None)) };
    for other in others {
        if base.record.context().is_none() || other.record.context().is_none() {
            document.warning(format!(
                "a table of timings does not record its workload, so {} and {} may differ in theirs.",
                base.name, other.name
            ));
        }
        document.heading(format!("{} against {}", other.name, base.name));
        document.table(differences(base, other));
    }
    document.text("The noise is that within each run. A machine can drift by more than that between runs.");
    Some((document, (!others.is_empty()).then(|| chart(&entries)).flatten()))
}

fn differences(base: &Entry, other: &Entry) -> Table {
    let (ours, theirs) = (&other.study, &base.study);
    let ratio = |name: String, fits: Option<(&LineFit, &LineFit)>, figure: fn(Line) -> f64| {
        let ratio =
            fits.map(|(ours, theirs)| ours.joint(theirs, |ours, theirs| figure(ours) / figure(theirs)))?;
        let finding = if (ratio.low..=ratio.high).contains(&1.0) || ratio.value.is_nan() {
            "within the noise"
        } else {
            "exceeds the noise"
        };
        let value = Some(ratio.value).filter(|value| value.is_finite());
        Some(vec![
            Cell::text(name),
            Cell::optional(value, factor),
            Cell::text(span(ratio, factor)),
            Cell::text(finding),
        ])
    };
    let fits = |engine: &str| ours.model.fits.get(engine).zip(theirs.model.fits.get(engine));
    let has_times = !ours.speedup_only() && !theirs.speedup_only();
    let engines = ours.model.fits.keys().filter(|_| has_times);
    let rows = engines
        .map(|engine| ratio(format!("{engine}'s cost per combo"), fits(engine), |line| line.slope))
        .chain([ratio("O, gpu's cost per call".into(), fits(GPU).filter(|_| has_times), |line| {
            line.intercept
        })])
        .chain([ratio("ridge".into(), fits(GPU), |line| line.intercept / line.slope)]);
    Table::titled(["figure", "ratio", "95% interval", "difference"], rows.flatten())
}

fn chart(entries: &[Entry]) -> Option<Chart> {
    let points: Vec<_> = entries.iter().flat_map(Entry::speedups).collect();
    points.first()?;
    let caption = Caption {
        title: "The runs compared".into(),
        subtitle: "Each run's gpu engine over its own best CPU engine".into(),
        footer: "Dots are medians, lines are fits, and bands are their 95% intervals.".into(),
        warning: entries
            .iter()
            .any(Entry::is_software)
            .then(|| "A software adapter runs on the CPU, so its curve says nothing about any GPU.".into()),
    };
    let y = Scale::log("speedup S(B)", points.iter().map(|point| point.1).chain([1.0]), times);
    let mut plot = Plot::new(caption, Scale::batch_sizes(points.iter().map(|point| point.0)), y);
    plot.level(1.0, "1×: equal speed".into(), colour::INK);
    for (index, entry) in entries.iter().filter(|entry| !entry.speedups().is_empty()).enumerate() {
        let (model, kind) = (&entry.study.model, if entry.is_software() { ", software adapter" } else { "" });
        speedup_curve(
            &mut plot,
            model,
            [model.best_cpu(), GPU],
            format!("{}{kind}", entry.name),
            colour::nth(index),
        );
    }
    Some(plot.draw("overlay.svg"))
}
