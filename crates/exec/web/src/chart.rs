//! A job's outcomes and tokens over time, as bars that the page draws in SVG.

use chrono::{DateTime, Datelike, Days, Months, NaiveDate, Utc};
use handoff_schemas::job::Zone;
use handoff_status::catalog::CatalogEntry;

use crate::badge::Outcome;

const BARS: u32 = 30;
/// The height of the tallest bar, in the drawing's own units.
const HEIGHT: f64 = 100.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Day,
    Week,
    Month,
}

pub(crate) struct Chart {
    pub unit: Unit,
    /// Oldest first.
    pub bars: Vec<Bar>,
    pub most_runs: u64,
    pub most_tokens: u64,
}

pub(crate) struct Bar {
    pub label: String,
    /// Its last day, for a link into the history.
    pub end: NaiveDate,
    /// In the order of [`Outcome::ALL`].
    pub counts: [u64; Outcome::ALL.len()],
    pub tokens: u64,
}

/// A part of a bar.
pub(crate) struct Piece {
    pub tone: &'static str,
    pub top: f64,
    pub height: f64,
}

impl Unit {
    pub const ALL: [Self; 3] = [Self::Day, Self::Week, Self::Month];

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    /// The first day of the bar that is `back` bars before today's.
    fn start(self, today: NaiveDate, back: u32) -> NaiveDate {
        match self {
            Self::Day => today - Days::new(back.into()),
            Self::Week => today - Days::new((today.weekday().num_days_from_monday() + 7 * back).into()),
            Self::Month => today - Days::new(today.day0().into()) - Months::new(back),
        }
    }
}

impl std::str::FromStr for Unit {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::ALL.into_iter().find(|unit| unit.name() == name).ok_or(())
    }
}

impl Chart {
    /// By default, the shortest unit whose bars hold as many runs as there are bars, or all of them.
    pub fn of(all: &[CatalogEntry], zone: &Zone, now: DateTime<Utc>, unit: Option<Unit>) -> Self {
        let today = zone.wall_clock(now).date();
        let first_from =
            |day: NaiveDate| all.partition_point(|entry| zone.wall_clock(entry.id.slot.time()).date() < day);
        let end = first_from(today + Days::new(1));
        let is_enough = |unit: &Unit| {
            first_from(unit.start(today, BARS - 1)) <= end.saturating_sub(BARS as usize * 2 / 3)
        };
        let unit = unit.or(Unit::ALL.into_iter().find(is_enough)).unwrap_or(Unit::Month);

        let bar = |back: u32| {
            let start = unit.start(today, back);
            let next = back.checked_sub(1).map_or(today + Days::new(1), |later| unit.start(today, later));
            let label = start.format(if unit == Unit::Month { "%b %Y" } else { "%-d %b %Y" }).to_string();
            let mut bar = Bar { label, end: next - Days::new(1), counts: Default::default(), tokens: 0 };
            for entry in all.get(first_from(start)..first_from(next)).unwrap_or_default() {
                bar.tokens = bar.tokens.saturating_add(entry.tokens);
                Outcome::of(entry).inspect(|outcome| bar.counts[*outcome as usize] += 1);
            }
            bar
        };
        let bars: Vec<_> = (0..BARS).rev().map(bar).collect();
        let most = |size: fn(&Bar) -> u64| bars.iter().map(size).max().unwrap_or(0);
        Self { unit, most_runs: most(Bar::runs), most_tokens: most(|bar| bar.tokens), bars }
    }

    pub fn total(&self, outcome: Outcome) -> u64 {
        self.bars.iter().map(|bar| bar.counts[outcome as usize]).sum()
    }

    pub fn tokens(&self) -> u64 {
        self.bars.iter().fold(0, |sum, bar| sum.saturating_add(bar.tokens))
    }

    /// From the bottom up. One failure among a thousand runs is still a line that can be seen.
    pub fn pieces(&self, bar: &Bar) -> Vec<Piece> {
        let mut top = HEIGHT;
        let counted = Outcome::ALL.into_iter().zip(bar.counts).filter(|(_, count)| *count > 0);
        let piece = |(outcome, count): (Outcome, u64)| {
            let height = scaled(count, self.most_runs);
            top -= height;
            Piece { tone: outcome.badge().tone, top, height }
        };
        counted.map(piece).collect()
    }

    pub fn token_piece(&self, bar: &Bar) -> Piece {
        let height = if bar.tokens == 0 { 0.0 } else { scaled(bar.tokens, self.most_tokens) };
        Piece { tone: "ready", top: HEIGHT - height, height }
    }
}

fn scaled(size: u64, most: u64) -> f64 {
    (size as f64 / most as f64 * HEIGHT).round().max(2.0)
}

impl Bar {
    pub fn runs(&self) -> u64 {
        self.counts.iter().sum()
    }
}
