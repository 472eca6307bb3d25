//! The figure of a grid in which no axis varies, as a bar for each timeframe.

use super::figure;
use super::standing::{Standing, best_in_words, why_unranked};
use crate::report::chart::colour::{BLUE, ORANGE};
use crate::report::chart::{Bar, Chart, Panel, Scale, bars};
use crate::report::context;
use crate::search::BacktestRecord;

pub fn chart(record: &BacktestRecord, file: &str) -> Chart {
    let (results, (name, unit), turn) =
        (&record.combos, record.style(record.sort), figure::turn(record.sort));
    let standings = Standing::best_by_place(record, results.timeframes.len(), |row| results.timeframe(row));
    let start = turn.unwrap_or(0.0);
    let bar = |(standing, timeframe): (&Standing, &String)| {
        let figure = standing.ranked().map(|(_, figure)| figure);
        Bar {
            label: timeframe.clone(),
            span: figure.map(|figure| (start, figure)),
            colour: if figure.is_some_and(|figure| figure < start) { ORANGE } else { BLUE },
            note: match *standing {
                Standing::Absent => "never warms up".into(),
                Standing::Unranked => why_unranked(record),
                Standing::Ranked { figure, .. } => unit(figure),
            },
        }
    };
    let figures = standings.iter().filter_map(|it| Some(it.ranked()?.1));
    let panel = Panel {
        heading: String::new(),
        scale: Scale::linear(name, figures.chain([start]), figure::tick_unit(record.sort)),
        bars: standings.iter().zip(&results.timeframes).map(bar).collect(),
    };
    let method = format!("{} Each bar is one combo.", best_in_words(record));
    bars(
        file,
        &context::caption(&record.context, &figure::title(record, "timeframe"), &method),
        &[],
        &[panel],
    )
}
