//! What the executor's ticks remember of a job.
//!
//! It holds enough to tell, from a few `stat`s, that nothing has changed. Deleting it costs only a
//! repeat of the notices for present troubles.

use std::{collections::BTreeMap, path::PathBuf};

use chrono::{DateTime, Utc};
use handoff_disk::RealDisk;
use handoff_execution::index::Stamp;
use handoff_home::Home;
use handoff_schemas::{Digest, Name, Problem, RunId, result::RESULT_FILE};
use handoff_store::{Pause, state};
use handoff_ticks::{Due, folder_name};
use serde::{Deserialize, Serialize};

use crate::{notices::Notices, standing::Standing};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    pub sight: Sight,
    pub looked_at: DateTime<Utc>,
    /// When to look again, even if nothing has changed.
    pub look_at: Option<DateTime<Utc>>,
    pub schedule: Option<String>,
    pub scheduled_since: DateTime<Utc>,
    pub resumed_at: DateTime<Utc>,
    /// The open runs, and the last one that failed.
    pub runs: BTreeMap<RunId, Tracked>,
    /// The planner's last failure that was passed on: its slot, its attempt and whether it was final.
    pub heard: Option<(DateTime<Utc>, u32, bool)>,
    pub notices: Notices,
}

/// The things whose change may give a job work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    pub job: Option<Digest>,
    pub folder: Option<Stamp>,
    pub is_paused: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
    pub standing: Standing,
    /// Tries in a row that were deferred.
    pub tries: u32,
    pub look_at: Option<DateTime<Utc>>,
    pub approvals: Option<Stamp>,
    pub result: Option<Stamp>,
}

impl Watch {
    pub fn load(home: &Home, job: &Name) -> Result<Self, Problem> {
        Ok(state::load(&RealDisk, &file(home, job, ".watch.json"))?.unwrap_or_default())
    }

    pub fn save(&self, home: &Home, job: &Name) -> Result<(), Problem> {
        state::save(&RealDisk, &file(home, job, ".watch.json"), self)
    }
}

impl Sight {
    pub fn of(home: &Home, name: &str) -> Self {
        let (runs, job) = (home.runs(), folder_name(name));
        Self {
            job: Some(home.hash_of_job(name)),
            folder: Stamp::of(&runs.join(&*job)),
            is_paused: matches!(Pause::on(&RealDisk, &runs, &job), Ok(Some(_))),
        }
    }
}

/// Whether a job needs a worker. It takes no lock, writes nothing and opens no run.
pub fn due(home: &Home, name: &str) -> Due {
    let (job, sight, now) = (folder_name(name), Sight::of(home, name), home.now());
    let watch = Watch::load(home, &job).unwrap_or_default();
    let approvals: Vec<_> = watch.runs.keys().map(|run| approvals_stamp(home, &job, *run)).collect();
    let is_as_it_was = |((run, tracked), approvals): ((&RunId, &Tracked), &Option<Stamp>)| {
        let is_same = |now: Option<Stamp>, then| now.is_some() && now == then;
        is_same(*approvals, tracked.approvals) && is_same(result_stamp(home, &job, *run), tracked.result)
    };
    let is_quiet = sight.folder.is_some()
        && sight == watch.sight
        && now >= watch.looked_at
        && watch.look_at.is_none_or(|time| now < time)
        && watch.runs.iter().zip(&approvals).all(is_as_it_was);
    let verdicts = || approvals.iter().filter(|stamp| **stamp != Some(Stamp::ABSENT)).collect::<Vec<_>>();
    (!is_quiet).then(|| format!("{sight:?} {:?}", verdicts()))
}

pub fn approvals_stamp(home: &Home, job: &Name, run: RunId) -> Option<Stamp> {
    Stamp::of(&run_folder(home, job, run).join("approvals"))
}

pub fn result_stamp(home: &Home, job: &Name, run: RunId) -> Option<Stamp> {
    Stamp::of(&run_folder(home, job, run).join(RESULT_FILE))
}

pub fn run_folder(home: &Home, job: &Name, run: RunId) -> PathBuf {
    home.runs().join(&**job).join(run.to_string())
}

/// One of the tick's own files, which are kept where the planner cannot write.
pub fn file(home: &Home, job: &Name, name: &str) -> PathBuf {
    home.ledger().join(&**job).join(name)
}
