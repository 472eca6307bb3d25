//! One combo's position over one window of bars.

use std::ops::Range;

use super::book::Book;
use super::chunk::Chunk;
use super::marked::Marks;
use super::metrics::{MarkedFigures, Metrics};
use super::prices::{Moment, Phase};
use super::single::Single;
use super::stops::Exit;
use super::tally::{Stats, Summary, Tally};
use super::terms::Terms;
use super::trade::{Reason, Trade};
use super::workspace::Workspace;

/// Its bars are the signal's, so each fill comes the lag later.
#[derive(Clone)]
pub struct Account<'a, T> {
    terms: Terms<'a>,
    /// The first close that its figures cover.
    first_close: usize,
    end: usize,
    /// Where the wanted position last changed.
    entry: usize,
    /// 1 when long, −1 when short and 0 when flat. `None` until the window starts.
    side: Option<f64>,
    tally: T,
    /// Where its trades are booked singly, this takes the place of the entry and the side.
    single: Option<Box<Single<'a>>>,
}

#[inline(always)]
fn single<'a>(terms: &Terms<'a>, first_bar: usize) -> Option<Box<Single<'a>>> {
    terms.rules.map(|(rules, combo)| Box::new(Single::new(rules.of(combo as usize), first_bar)))
}

impl<'a, T: Tally> Account<'a, T> {
    /// Trades wherever the signal is defined.
    #[inline(always)]
    pub fn new(terms: Terms<'a>) -> Self {
        let tally = T::new(&terms, terms.first_bar..terms.prices.closes.len());
        Self {
            terms,
            first_close: terms.first_bar,
            end: terms.end,
            entry: terms.first_bar,
            side: None,
            tally,
            single: single(&terms, terms.first_bar),
        }
    }

    /// Its first fill is at the first of these bars.
    #[inline(always)]
    pub fn over(terms: Terms<'a>, fills: Range<usize>) -> Self {
        let (entry, end) = (fills.start - terms.lag, fills.end - terms.lag);
        Self {
            terms,
            first_close: fills.start,
            end,
            entry,
            side: None,
            tally: T::new(&terms, fills),
            single: single(&terms, entry),
        }
    }

    /// The result, in which the last position is a trade only if a stop closed it.
    #[inline(always)]
    pub fn finish(mut self) -> T {
        self.end_position(Reason::StillOpen);
        self.tally
    }

    /// The result, with the last position booked at the window's last close unless a stop closed it sooner.
    /// Also tells whether it was.
    #[inline(always)]
    pub fn close_out(mut self) -> (T, bool) {
        let was_forced = self.end_position(Reason::WindowEnd);
        (self.tally, was_forced)
    }

    /// Returns whether a position lasted to the end.
    #[inline(always)]
    fn end_position(&mut self, reason: Reason) -> bool {
        if self.side.is_none() && !self.single.as_ref().is_some_and(|single| single.is_open()) {
            return false;
        }
        let end = self.end + self.terms.lag;
        let exit =
            (end - usize::from(reason == Reason::WindowEnd), self.terms.prices.closes[end - 1], reason);
        match &mut self.single {
            Some(single) => single.close(exit, &self.terms, &mut self.tally),
            None => self.book(Moment::new(end, Phase::Open), exit) == Some(reason),
        }
    }

    /// The open position ends at this bar and price, for this reason, unless a stop comes before the moment.
    #[inline(always)]
    fn book(&mut self, before: Moment, exit: (usize, f64, Reason)) -> Option<Reason> {
        let (side, entry_bar) = (self.side.filter(|&side| side != 0.0)?, self.entry + self.terms.lag);
        let (exit_bar, exit_price, reason) =
            self.terms.stop_before(side, entry_bar, before).map_or(exit, Exit::ending);
        let entry_price = self.terms.prices.fills[entry_bar];
        let trade = Trade { side, entry_bar, entry_price, exit_bar, exit_price, reason, scale: 1.0 };
        self.tally.add_trade(&trade, &self.terms);
        Some(reason)
    }

    /// Moves over the positions that these changes open, to the next. Returns those which it has yet to book. It
    /// books the first itself if asked to, or if no change opened that one.
    #[inline(always)]
    fn advance(&mut self, chunk: &Chunk, changes: Range<usize>, books_first: bool) -> Option<Range<usize>> {
        self.side = self.side.or_else(|| chunk.bars.contains(&self.entry).then(|| chunk.side(self.entry)));
        let (mut first, last) = (changes.start, changes.end);
        if self.side.is_none() || first >= last {
            return None;
        }
        if books_first || chunk.changes[first] as usize != self.entry {
            first += 1;
            let (prices, bar) = (self.terms.prices, chunk.changes[first] as usize + self.terms.lag);
            self.book(prices.fill_moment(bar), (bar, prices.fills[bar], Reason::Signal));
        }
        self.entry = chunk.changes[last] as usize;
        self.side = Some(chunk.side(self.entry));
        Some(first..last)
    }
}

impl<T: Summary> Account<'_, T> {
    /// As [`Self::finish`].
    #[inline(always)]
    pub fn metrics(self) -> Metrics {
        let (terms, closes) = (self.terms, self.first_close..self.terms.prices.closes.len());
        self.finish().metrics(&terms, closes)
    }

    /// As [`Self::close_out`].
    #[inline(always)]
    pub fn window_metrics(self) -> (Metrics, bool) {
        let (terms, closes) = (self.terms, self.first_close..self.end + self.terms.lag);
        let (tally, was_forced) = self.close_out();
        (Metrics { open_pct: None, ..tally.metrics(&terms, closes) }, was_forced)
    }
}

impl Account<'_, Marks> {
    /// As [`Self::finish`].
    pub fn figures(self) -> MarkedFigures {
        let terms = self.terms;
        self.finish().figures(&terms)
    }
}

impl Account<'_, Stats> {
    /// Follows a chunk over these bars, for accounts of one combo whose windows have begun by the first. After their
    /// first trades all make the same ones, so those are booked once.
    #[inline(always)]
    pub(super) fn follow_together(
        accounts: &mut [Self],
        bars: &Range<usize>,
        chunk: &Chunk,
        workspace: &mut Workspace,
    ) {
        if accounts[0].single.is_some() {
            for account in accounts {
                account.end = bars.end;
                account.follow(chunk, workspace);
            }
            return;
        }
        let changes = chunk.ended_within(bars);
        for account in accounts.iter_mut() {
            if account.entry < chunk.changes[changes.start] as usize {
                account.end = bars.start + 1;
                account.follow(chunk, workspace);
            }
            account.end = bars.end;
        }
        let (differ, mut common) = (accounts.iter().any(|account| account.entry != accounts[0].entry), None);
        for account in accounts {
            if let Some(opened) = account.advance(chunk, changes.clone(), differ) {
                let terms = &account.terms;
                account.tally.append(
                    common.get_or_insert_with(|| Stats::of(workspace.gains(chunk, terms, opened), terms)),
                );
            }
        }
    }
}

impl<T: Tally> Book for Account<'_, T> {
    #[inline(always)]
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace) {
        if let Some(single) = &mut self.single {
            return single.follow(chunk, self.end, &self.terms, &mut self.tally);
        }
        let Some(opened) = self.advance(chunk, chunk.ended_within(&(self.entry..self.end)), false) else {
            return;
        };
        if T::ITEMISED {
            let run = workspace.run(chunk, &self.terms, opened);
            self.tally.add(run.gains);
            self.tally.note_run(&run, &self.terms);
        } else {
            self.tally.add(workspace.gains(chunk, &self.terms, opened));
        }
    }
}
