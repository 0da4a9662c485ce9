//! One page of a job's history, newest first, under its dates.

use chrono::NaiveDate;
use handoff_schemas::{Name, RunId, job::Zone};
use handoff_status::{
    JobReader, World,
    catalog::{CatalogEntry, EntryKind, folded},
};

use crate::{
    badge::{Badge, Outcome},
    form::{self, Form},
};

/// A page goes on to the end of its last run's attempts.
const ROWS: usize = 50;
const SEARCH_WORDS_MAX: usize = 10;

pub(crate) struct History<'a> {
    pub search: &'a str,
    pub outcome: Option<Outcome>,
    pub date: &'a str,
    pub rows: Vec<HistoryRow>,
    /// How many fit the search and the filter, on any page.
    pub count: usize,
    /// The queries of the pages beside this one.
    pub newer: Option<String>,
    pub older: Option<String>,
}

pub(crate) struct HistoryRow {
    pub entry: CatalogEntry,
    pub day: String,
    pub time: String,
}

impl<'a> History<'a> {
    pub fn of(all: &[CatalogEntry], zone: &Zone, query: &'a Form) -> Self {
        let (search, date, outcome) =
            (query.trimmed("q"), query.trimmed("date"), query.trimmed("outcome").parse().ok());
        let words: Vec<_> = search.split_whitespace().take(SEARCH_WORDS_MAX).map(folded).collect();
        let fits = |entry: &&CatalogEntry| {
            outcome.is_none_or(|wanted| Outcome::of(entry) == Some(wanted)) && entry.has_all(&words)
        };
        let local = |entry: &CatalogEntry| zone.wall_clock(entry.id.slot.time());

        let end = match (query.trimmed("from").parse::<RunId>(), date.parse::<NaiveDate>()) {
            (Ok(newest), _) => all.partition_point(|entry| entry.id <= newest),
            (_, Ok(last_day)) => all.partition_point(|entry| local(entry).date() <= last_day),
            _ => all.len(),
        };
        let mut older = all[..end].iter().rev().filter(fits).peekable();
        let mut shown: Vec<_> = older.by_ref().take(ROWS).collect();
        while let Some(entry) = older.next_if(|next| shown.last().is_some_and(|last| last.id == next.id)) {
            shown.push(entry);
        }
        let page_from = |entry: &CatalogEntry| {
            form::query([
                ("q", search),
                ("outcome", outcome.map_or("", Outcome::name)),
                ("from", &entry.id.to_string()),
            ])
        };
        let row = |entry: &CatalogEntry| HistoryRow {
            entry: entry.clone(),
            day: local(entry).format("%A %-d %B %Y").to_string(),
            time: local(entry).format("%H:%M").to_string(),
        };
        Self {
            search,
            outcome,
            date,
            rows: shown.into_iter().map(row).collect(),
            count: if outcome.is_none() && words.is_empty() {
                all.len()
            } else {
                all.iter().filter(fits).count()
            },
            newer: all[end..].iter().filter(fits).take(ROWS).last().map(page_from),
            older: older.next().map(page_from),
        }
    }

    /// A result says only how a run stood when an executor last looked.
    pub fn look_at_open_runs(&mut self, world: &dyn World, job: &Name) {
        let reader = JobReader::new(world, job);
        for HistoryRow { entry, .. } in &mut self.rows {
            if entry.kind == EntryKind::Run && entry.state.is_none_or(|state| !state.is_over()) {
                entry.state = Some(reader.observe(entry.id).state);
            }
        }
    }

    pub fn is_narrowed(&self) -> bool {
        !self.search.is_empty() || self.outcome.is_some()
    }

    pub fn days(&self) -> Vec<&[HistoryRow]> {
        self.rows.chunk_by(|a, b| a.day == b.day).collect()
    }
}

impl HistoryRow {
    pub fn badge(&self) -> Badge {
        match (self.entry.kind, self.entry.state) {
            (EntryKind::FailedAttempt(_), _) => Badge::PLANNING_FAILED,
            (_, Some(state)) => Badge::of(state),
            (_, None) => Badge::NOT_SENT,
        }
    }

    /// `None` once it has been pruned.
    pub fn folder(&self) -> Option<String> {
        match self.entry.kind {
            EntryKind::FailedAttempt(number) => Some(attempt_folder(self.entry.id, number)),
            EntryKind::Run => Some(self.entry.id.to_string()),
            EntryKind::Pruned => None,
        }
    }
}

pub(crate) fn attempt_folder(run: RunId, number: u32) -> String {
    handoff_home::JobFolder::new("").failed_attempt(run, number).display().to_string()
}
