//! The chart of a search's time by its size, on the CPU and on each card.

use super::answer::{host_text, winning_sizes};
use super::charts::{across, middle};
use super::study::{Study, Timings};
use crate::limits::MAX_COMBOS;
use crate::measure::model::{GPU, Line};
use crate::measure::outlook::Outlook;
use crate::report::chart::colour::{self, GREY, INK, ORANGE};
use crate::report::chart::{Anchor, Chart, Key, Mark, Plot, Scale, Stroke};
use crate::report::units::{count, roughly, short_seconds};

impl Study<'_> {
    pub(super) fn payoff(&self, outlook: &Outlook) -> Chart {
        let sizes = [10, MAX_COMBOS, outlook.combos, outlook.measured].map(|size| size as f64);
        let x = Scale::log("combos in the search", sizes, count);
        let cpus =
            [outlook.best_cpu(), outlook.best_cpu_at(x.at(1.0))].map(|(name, cpu)| (name, name, cpu.line));
        let gpu = outlook.engines.get(GPU).map(|gpu| (GPU, self.device(), gpu.line));
        let mut timed: Vec<_> = cpus.into_iter().chain(gpu).collect();
        timed.dedup();
        let alone = self.host.as_ref().map(|host| host.best_cpu_at(x.at(1.0)).1.line);
        let lines = timed
            .iter()
            .map(|it| it.2)
            .chain(alone)
            .chain(self.estimates.iter().flat_map(|estimate| estimate.lines));
        let y = Scale::log(
            "time, start-up included",
            lines.flat_map(|it| [0.0, 1.0].map(|end| it.at(x.at(end)))),
            short_seconds,
        );
        let method = match self.estimates.is_empty() {
            true => "Dots were timed here, and the lines scale them to other sizes.",
            false => {
                "Dots were timed here, and solid lines scale them to other sizes. Dashed lines are estimates from each \
                 card's peaks, not measurements, and bands are their likely ranges."
            }
        };
        let mut plot = Plot::new(self.caption("When does a GPU pay off?", method), x, y);
        let points =
            |plot: &Plot, line: &dyn Fn(f64) -> f64| across(&plot.x).map(|size| (size, line(size))).collect();
        for (index, estimate) in self.estimates.iter().enumerate() {
            let ([low, high], colour) = (estimate.lines, colour::of_card(index));
            plot.keys.push(Key(
                colour,
                format!("{}, estimate: pays off {}", estimate.card, winning_sizes(estimate)),
            ));
            plot.marks
                .push(Mark::Band(across(&plot.x).map(|it| (it, low.at(it), high.at(it))).collect(), colour));
            let likely = |size| middle(estimate.lines, size);
            plot.marks.push(Mark::Line(points(&plot, &likely), Stroke::dashed(colour)));
            plot.marks.push(Mark::SideLabel(likely(plot.x.at(1.0)), estimate.card.clone(), colour));
        }
        if let (Some(line), Timings::Sweep(record)) = (alone, self.source) {
            plot.marks.push(Mark::Line(points(&plot, &|size| line.at(size)), Stroke::dashed(ORANGE)));
            plot.marks.push(Mark::SideLabel(
                line.at(plot.x.at(1.0)),
                format!("{} alone", host_text(record)),
                ORANGE,
            ));
        }
        for (name, label, line) in timed {
            let (colour, measured, line): (_, _, Line) =
                (colour::of_engine(name), outlook.measured as f64, line);
            plot.marks.push(Mark::Line(points(&plot, &|size| line.at(size)), Stroke::solid(colour)));
            plot.marks.push(Mark::Dots(vec![(measured, line.at(measured))], colour));
            plot.marks.push(Mark::SideLabel(line.at(plot.x.at(1.0)), label.into(), colour));
        }
        plot.post(outlook.combos as f64, format!("this search: {}", count(outlook.combos as f64)), GREY);
        if let Some(size) = outlook.gpu_wins_from().map(|size| size.value).filter(|size| size.is_finite()) {
            plot.post(
                size,
                format!("the {} wins from {}", self.device(), roughly(size)),
                colour::of_engine(GPU),
            );
        }
        let soonest = self
            .estimates
            .iter()
            .map(|it| (it.wins_from[0] * it.wins_from[1]).sqrt())
            .fold(f64::INFINITY, f64::min);
        if soonest.is_finite() {
            let (at, label) = (
                (soonest, self.host.as_ref().unwrap_or(outlook).best_cpu_at(soonest).1.line.at(soonest)),
                format!("by estimate, a card wins from about {} combos", roughly(soonest)),
            );
            let (beside, anchor) =
                if plot.x.share(soonest) < 0.68 { (0.008, Anchor::Start) } else { (-0.008, Anchor::End) };
            let foot = (plot.x.at(plot.x.share(soonest) + beside), plot.y.at(0.04));
            plot.marks.push(Mark::Line(vec![(soonest, plot.y.at(0.0)), at], Stroke::thin(INK)));
            plot.marks.extend(plot.x.holds(soonest).then_some(Mark::Label(foot, label, INK, anchor)));
        }
        plot.draw("payoff.svg")
    }

    /// The size of search from which each card pays off, by the length of the series.
    pub(super) fn payoff_by_bars(&self) -> Option<Chart> {
        let (Timings::Sweep(record), Some(outlook), [_, ..]) =
            (self.source, &self.outlook, &self.estimates[..])
        else {
            return None;
        };
        let bars = record.context.workload.bars as f64;
        let x = Scale::log("bars in the series", [bars / 30.0, bars * 30.0, 1e4, 1e7], count);
        let estimates: Vec<_> =
            across(&x).map(|length| (length, record.estimates(outlook, length / bars))).collect();
        let sizes = [10, MAX_COMBOS, outlook.combos].map(|size| size as f64);
        let y = Scale::log("combos in the search", sizes, count);
        let method = format!(
            "Above its line a card beats the best CPU engine on {}. Lines are estimates from each card's peaks, \
not measurements, and bands are their likely ranges.",
            host_text(record)
        );
        let mut plot =
            Plot::new(self.caption("Over how many combos and bars does a GPU pay off?", &method), x, y);
        for (index, card) in self.estimates.iter().enumerate() {
            let ranges = || estimates.iter().map(|(length, all)| (*length, all[index].wins_from));
            let (colour, within) =
                (colour::of_card(index), |size: f64| size.clamp(plot.y.at(0.0), plot.y.at(1.0)));
            let band = ranges().map(|(length, [low, high])| (length, within(low), within(high))).collect();
            let line = ranges().map(|(length, [low, high])| (length, (low * high).sqrt())).collect();
            plot.keys.push(Key(colour, format!("{}, estimate", card.card)));
            plot.marks.extend([Mark::Band(band, colour), Mark::Line(line, Stroke::dashed(colour))]);
        }
        let here = (bars, outlook.combos as f64);
        let corner = |share: f64| (plot.x.at(share), plot.y.at(share.min(0.93)));
        let labels = [
            (here, "this search", Anchor::Middle),
            (corner(0.02), "the CPU wins", Anchor::Start),
            (corner(0.98), "the card wins", Anchor::End),
        ];
        plot.marks.push(Mark::Dots(vec![here], ORANGE));
        plot.marks.extend(labels.map(|(at, text, anchor)| Mark::Label(at, text.into(), INK, anchor)));
        Some(plot.draw("payoff-by-bars.svg"))
    }
}
