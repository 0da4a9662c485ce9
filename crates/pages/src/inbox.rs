//! The inbox: the runs that need someone, and each job's recent slots.
//!
//! It opens only runs that the index calls open, so its cost does not grow with the past.

use std::collections::HashMap;

use askama::Template;
use chrono::{DateTime, Utc};
use handoff_execution::{
    RealWorld, World,
    index::Entry,
    review::{self, Glance},
};
use handoff_home::Home;
use handoff_schemas::{Code, Name, Problem, RunId, Status, job::Job};
use handoff_store::Pause;
use handoff_ticks::Agenda;

use crate::{badge::Badge, indexes::Indexes, page, routes::run_folder};

/// For each job. Doubts come first, then the newest.
const OPEN_RUNS_MAX: usize = 100;

#[derive(Default, Template)]
#[template(path = "inbox.html")]
pub(crate) struct Inbox {
    root: &'static str,
    rows: Vec<Row>,
    jobs: Vec<JobRow>,
}

struct Row {
    job: Name,
    id: RunId,
    slot: String,
    glance: Glance,
}

#[derive(Default)]
struct JobRow {
    name: String,
    /// Why it cannot be read or planned, and who paused it.
    troubles: Vec<String>,
    next_slot: Option<String>,
    /// Oldest first, each by its latest run.
    slots: Vec<Cell>,
    open_left_out: usize,
}

struct Cell {
    at: DateTime<Utc>,
    run: Option<RunId>,
    slot: String,
    badge: Badge,
}

impl Inbox {
    pub fn gather(world: &RealWorld<'_>, indexes: &Indexes) -> Self {
        let mut inbox = Self { root: "./", ..Self::default() };
        for name in world.home.job_names() {
            let mut row = JobRow { name, ..JobRow::default() };
            if let Err(problem) = inbox.add_job(world, indexes, &mut row) {
                row.troubles.push(problem.message);
            }
            inbox.jobs.push(row);
        }
        inbox.rows.sort_by_key(|row| row.id);
        inbox
    }

    fn add_job(&mut self, world: &RealWorld<'_>, indexes: &Indexes, row: &mut JobRow) -> Result<(), Problem> {
        let job = world.home.job(&row.name)?;
        let index = indexes.refreshed(world.home, &job.name)?;
        let mut open: Vec<_> = index.entries().iter().filter(|entry| entry.is_open()).collect();
        open.sort_by_key(|entry| std::cmp::Reverse((entry.status == Status::InDoubt, entry.id)));
        row.open_left_out = open.len().saturating_sub(OPEN_RUNS_MAX);

        let slot = |id: RunId| job.zone.describe(id.slot.time());
        let mut badges = HashMap::new();
        for &Entry { id, .. } in open.into_iter().take(OPEN_RUNS_MAX) {
            let Some(folder) = run_folder(world.home, &job.name, id) else { continue };
            let glance = review::glance(world, &folder);
            badges.insert(id, Badge::of_line(&glance.line));
            self.rows.push(Row { job: job.name.clone(), id, slot: slot(id), glance });
        }
        let latest = index.recent().chunk_by(|a, b| a.id.slot == b.id.slot).filter_map(<[Entry]>::last);
        let cell = |&Entry { id, status, code }| Cell {
            at: id.slot.time(),
            run: Some(id),
            slot: slot(id),
            badge: badges.get(&id).copied().unwrap_or(Badge::of(status, code)),
        };
        row.slots = latest.map(cell).collect();
        row.hear_planner(world.home, &job)?;
        Pause::require_none(world.disk(), &world.runs(), &job.name)
    }

    fn sections(&self) -> Vec<(&str, Vec<&Row>)> {
        let headings = ["In doubt", "Waiting for review", "Stopped", "On their way"];
        let place = |row: &Row| match row.glance.line.status {
            Status::InDoubt => Some(0),
            Status::Waiting => Some(1),
            Status::Sealed | Status::Deferred => Some(3),
            Status::Published | Status::Skipped => None,
            _ => row.glance.line.error.as_ref().filter(|problem| !Code::ends_a_run(problem.code)).map(|_| 2),
        };
        let section =
            |(index, heading)| (heading, self.rows.iter().filter(|row| place(row) == Some(index)).collect());
        headings
            .into_iter()
            .enumerate()
            .map(section)
            .filter(|(_, rows): &(_, Vec<_>)| !rows.is_empty())
            .collect()
    }

    fn need_a_person(&self) -> usize {
        self.rows
            .iter()
            .filter(|row| matches!(row.glance.line.status, Status::InDoubt | Status::Waiting))
            .count()
    }

    /// The badges that the jobs' slots use.
    fn legend(&self) -> Vec<Badge> {
        let mut badges: Vec<_> = self.jobs.iter().flat_map(|job| &job.slots).map(|cell| cell.badge).collect();
        badges.sort_by_key(|badge| badge.words);
        badges.dedup();
        badges
    }
}

impl JobRow {
    /// Adds what only the planner knows: slots that have no run.
    fn hear_planner(&mut self, home: &Home, job: &Job) -> Result<(), Problem> {
        let (agenda, now) = (Agenda::load(home, &job.name)?, home.now());
        let next = job.schedule.as_ref().and_then(|schedule| schedule.next_after(now.max(agenda.through())));
        self.next_slot = next.map(|slot| job.zone.describe(slot));
        let oldest = self.slots.first().map(|cell| cell.at);
        let is_in_view = |at| oldest.is_none_or(|oldest| at > oldest);
        let failed = agenda.failure.iter().map(|failure| (failure.slot, Badge::of(Status::Failed, None)));
        for (at, badge) in failed.chain(agenda.missed.map(|missed| (missed.last, Badge::MISSED))) {
            if let (Err(place), true) = (self.slots.binary_search_by_key(&at, |cell| cell.at), is_in_view(at))
            {
                self.slots.insert(place, Cell { at, run: None, slot: job.zone.describe(at), badge });
            }
        }
        let failure = agenda.failure.filter(|failure| !failure.is_over);
        self.troubles.extend(failure.map(|failure| format!("Planning failed: {}", failure.problem)));
        Ok(())
    }
}
