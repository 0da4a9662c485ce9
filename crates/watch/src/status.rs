//! `executor status`: how each job is doing, from the folders and the ledger as they are now.

use chrono::{DateTime, Utc};
use handoff_disk::RealDisk;
use handoff_execution::{Listed, RealWorld, index::Index, listed};
use handoff_schemas::{
    Problem, RunId, Status,
    job::{Job, Topic},
    result::Line,
};
use handoff_store::{Pause, Spent};
use handoff_ticks::{Agenda, folder_name};
use serde::Serialize;

use crate::{
    standing::{Standing, plan_in, stored_line},
    trouble::{Trouble, View},
    watch::{Watch, run_folder},
};

/// From the least pressing to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    Waiting,
    Paused,
    Overdue,
    Failing,
    InDoubt,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Ok, Self::Waiting, Self::Paused, Self::Overdue, Self::Failing, Self::InDoubt];

    pub fn is_healthy(self) -> bool {
        self < Self::Overdue
    }

    fn of(trouble: &Trouble) -> Self {
        match trouble.topic {
            Topic::Waiting => Self::Waiting,
            _ if !trouble.is_alarm => Self::Ok,
            Topic::InDoubt => Self::InDoubt,
            Topic::Overdue => Self::Overdue,
            _ => Self::Failing,
        }
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Serialize)]
pub struct JobStatus {
    pub job: String,
    pub state: State,
    pub last_run: Option<RunId>,
    pub last_result: Option<Line>,
    pub last_published_slot: Option<DateTime<Utc>>,
    pub next_slot: Option<DateTime<Utc>>,
    pub paused: Option<Pause>,
    pub troubles: Vec<Trouble>,
    pub missed_slots: u64,
    pub tokens: Spent,
}

pub fn status(world: &RealWorld<'_>, name: &str) -> JobStatus {
    let blank = |state, troubles| JobStatus {
        job: name.to_owned(),
        state,
        last_run: None,
        last_result: None,
        last_published_slot: None,
        next_slot: None,
        paused: None,
        troubles,
        missed_slots: 0,
        tokens: Spent::default(),
    };
    read(world, blank(State::Ok, Vec::new())).unwrap_or_else(|problem| {
        blank(
            State::Failing,
            vec![Trouble::of(Topic::Failed, "folders", "its folders cannot be read", &problem)],
        )
    })
}

fn read(world: &RealWorld<'_>, mut status: JobStatus) -> Result<JobStatus, Problem> {
    let home = world.home;
    let (name, job, now) = (folder_name(&status.job), home.job(&status.job), home.now());
    let (agenda, watch, mut index) =
        (Agenda::load(home, &name)?, Watch::load(home, &name)?, Index::load(home, &name));
    index.refresh(home, &name)?;
    status.paused = Pause::on(&RealDisk, &home.runs(), &name)?;
    status.last_run = index.entries().last().map(|entry| entry.id);

    let mut standings = Vec::new();
    if let Ok(job) = &job {
        standings.extend(index.open().chain(index.last_stop()).map(|run| standing(world, job, &watch, run)));
        status.next_slot =
            job.schedule.as_ref().and_then(|schedule| schedule.next_after(now.max(agenda.through())));
    }
    status.last_result = status.last_run.and_then(|run| {
        let folder = run_folder(home, &name, run);
        let stored = stored_line(&folder);
        let Some(live) = standings.iter().find(|standing| standing.run == run) else { return stored };
        Some(Line {
            url: stored.and_then(|line| line.url),
            error: live.problem.clone(),
            ..Line::new(&folder, live.status)
        })
    });

    let schedule = job.as_ref().ok().and_then(|job| Some(job.schedule.as_ref()?.to_string()));
    let edited_at =
        || home.job_path(&status.job).metadata().and_then(|file| file.modified()).map_or(now, Into::into);
    let view = View {
        name: &name,
        job: job.as_ref(),
        agenda: &agenda,
        index: &index,
        standings: standings.iter().collect(),
        is_paused: status.paused.is_some(),
        resumed_at: watch.resumed_at,
        scheduled_since: if watch.schedule == schedule { watch.scheduled_since } else { edited_at() },
        now,
    };
    status.troubles = view.troubles();
    let unheard = watch.notices.undelivered.iter();
    status
        .troubles
        .extend(unheard.map(|problem| Trouble::of(Topic::Failed, "notice", "nobody is being told", problem)));
    let states = status.troubles.iter().map(State::of).chain(status.paused.iter().map(|_| State::Paused));
    status.state = states.max().unwrap_or(State::Ok);
    status.last_published_slot = index.last_published().map(|run| run.slot.time());
    status.missed_slots = agenda.missed_total;
    status.tokens = Spent::read(&RealDisk, &home.runs().join(&*name))?;
    Ok(status)
}

fn standing(world: &RealWorld<'_>, job: &Job, watch: &Watch, run: RunId) -> Standing {
    let (home, folder) = (world.home, run_folder(world.home, &job.name, run));
    let Listed { mut line, is_being_sent, .. } = listed(world, format!("{}/{run}", job.name));
    let since = match watch.runs.get(&run) {
        Some(known) if known.standing.status == line.status => known.standing.since,
        _ if is_being_sent => {
            line = Line::new(&folder, Status::Sealed);
            home.now()
        }
        Some(known) => known.look_at.unwrap_or(watch.looked_at),
        None => plan_in(&folder).map_or(home.now(), |plan| plan.created_at),
    };
    Standing::new(job, run, &folder, &line, since)
}
