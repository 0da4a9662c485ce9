//! The inbox: the runs that need someone, and each job's recent slots.
//!
//! It opens only runs that the index calls open, so its cost does not grow with the past.

use std::collections::{BTreeSet, HashMap};

use askama::Template;
use chrono::{DateTime, Utc};
use handoff_scheduler::{ScheduleState, folder_name};
use handoff_schemas::{Name, RunId, job::Zone, text};
use handoff_status::{
    JobState, JobStatus, JobWorld, RunState,
    index::IndexEntry,
    monitored_jobs,
    review::{self, RunSummary},
};

use crate::{badge::Badge, index_cache::IndexCache, page, routes::run_folder};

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
    summary: RunSummary,
}

struct JobRow {
    name: String,
    state: JobState,
    /// What `status` says is wrong, and who paused it.
    alerts: Vec<String>,
    next_slot: Option<String>,
    /// Oldest first, each by its latest run.
    slots: Vec<SlotCell>,
    open_left_out: usize,
}

struct SlotCell {
    at: DateTime<Utc>,
    run: Option<RunId>,
    slot: String,
    badge: Badge,
}

impl Inbox {
    pub fn gather(world: &dyn JobWorld, indexes: &IndexCache) -> Self {
        let mut inbox = Self { root: "./", ..Self::default() };
        for name in monitored_jobs(world) {
            let (status, recent, open) = indexes.status(world, &name);
            if world.has_job_file(&name) || !status.alerts.is_empty() {
                inbox.add_job(world, status, &recent, open);
            }
        }
        inbox.rows.sort_by_key(|row| row.id);
        inbox
    }

    fn add_job(
        &mut self,
        world: &dyn JobWorld,
        status: JobStatus,
        recent: &[IndexEntry],
        mut open: Vec<IndexEntry>,
    ) {
        let name = folder_name(&status.job);
        // Why a job cannot be read is among its alerts.
        let zone = world.read_job(&status.job).map(|job| job.zone).unwrap_or_default();
        open.sort_by_key(|entry| std::cmp::Reverse((entry.state == RunState::InDoubt, entry.id)));
        let open_left_out = open.len().saturating_sub(OPEN_RUNS_MAX);
        let alarmed = status.alerts.iter().filter_map(|alert| alert.run.filter(|_| alert.is_alarm));
        let listed: BTreeSet<_> = (open.iter().map(|entry| entry.id).take(OPEN_RUNS_MAX))
            .chain(alarmed.take(OPEN_RUNS_MAX))
            .collect();

        let slot = |id: RunId| zone.describe(id.slot.time());
        let mut states = HashMap::new();
        for id in listed {
            let Some(folder) = run_folder(world, &name, id) else { continue };
            let summary = review::summarize(world, &folder);
            states.insert(id, summary.state);
            self.rows.push(Row { job: name.clone(), id, slot: slot(id), summary });
        }
        let latest = recent.chunk_by(|a, b| a.id.slot == b.id.slot).filter_map(<[IndexEntry]>::last);
        let cell = |&IndexEntry { id, state, .. }| SlotCell {
            at: id.slot.time(),
            run: Some(id),
            slot: slot(id),
            badge: Badge::of(states.get(&id).copied().unwrap_or(state)),
        };
        let alarms = status.alerts.iter().filter(|alert| alert.is_alarm);
        let unlisted = alarms.filter(|alert| alert.run.is_none_or(|run| !states.contains_key(&run)));
        let alerts =
            unlisted.map(|alert| format!("{}: {}", text::capitalised(&alert.headline), alert.message));
        let pause = status.paused.as_ref().map(|pause| pause.problem().message);
        let mut row = JobRow {
            state: status.state,
            alerts: alerts.take(OPEN_RUNS_MAX).chain(pause).collect(),
            next_slot: status.next_slot.map(|slot| zone.describe(slot)),
            slots: latest.map(cell).collect(),
            open_left_out,
            name: status.job,
        };
        // A schedule state that cannot be read is among the alerts too.
        row.add_slots_without_runs(
            &ScheduleState::load(world.disk(), &world.runs(), &name).unwrap_or_default(),
            &zone,
        );
        self.jobs.push(row);
    }

    fn sections(&self) -> Vec<(&str, Vec<&Row>)> {
        let headings = ["In doubt", "Waiting for review", "Stopped", "On their way"];
        let place = |row: &Row| match row.summary.apparent {
            RunState::InDoubt => Some(0),
            RunState::Waiting => Some(1),
            RunState::Blocked(_)
            | RunState::LedgerFault(_)
            | RunState::Unfinished
            | RunState::Unknown(_)
            | RunState::Failed(_)
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent => Some(2),
            RunState::Ready
            | RunState::Sending
            | RunState::Paused
            | RunState::Deferred(_)
            | RunState::Settling(_) => Some(3),
            RunState::Published
            | RunState::Skipped
            | RunState::Overtaken
            | RunState::Rejected
            | RunState::Replaced => None,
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
            .filter(|row| matches!(row.summary.apparent, RunState::InDoubt | RunState::Waiting))
            .count()
    }

    fn unhealthy_jobs(&self) -> usize {
        self.jobs.iter().filter(|job| !job.state.is_healthy()).count()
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
    fn add_slots_without_runs(&mut self, schedule_state: &ScheduleState, zone: &Zone) {
        let oldest = self.slots.first().map(|cell| cell.at);
        let is_in_view = |at| oldest.is_none_or(|oldest| at > oldest);
        let failed = schedule_state.failure.iter().map(|failure| (failure.slot, Badge::FAILED));
        for (at, badge) in failed.chain(schedule_state.missed.map(|missed| (missed.last, Badge::MISSED))) {
            if is_in_view(at)
                && let Err(place) = self.slots.binary_search_by_key(&at, |cell| cell.at)
            {
                self.slots.insert(place, SlotCell { at, run: None, slot: zone.describe(at), badge });
            }
        }
    }
}
