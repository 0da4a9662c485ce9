//! `executor list`: each run, as the ledger and the current job file see it now.

use std::{collections::BTreeSet, io::ErrorKind};

use handoff_protocol::RunState;
use handoff_schemas::{Name, Problem, RunId, result::Line};
use handoff_store::RunHistory;
use serde::Serialize;

use crate::{JobReader, World, index::Index};

#[derive(Debug, Serialize)]
pub struct Listed {
    /// `JOB/ID`.
    pub id: String,
    #[serde(flatten)]
    pub line: Line,
    pub title: Option<String>,
    #[serde(serialize_with = "crate::review::state_name")]
    pub state: RunState,
}

/// The runs of one job or of all, oldest first. With `only_problems`, those that the index calls
/// published or skipped are not opened.
pub fn list<'w>(
    world: &'w dyn World,
    job: Option<&Name>,
    only_problems: bool,
) -> Result<impl Iterator<Item = Listed> + use<'w>, Problem> {
    let mut jobs = BTreeSet::from_iter(job.cloned());
    if jobs.is_empty() {
        jobs = jobs_with_records(world)?;
    }
    let mut wanted = Vec::new();
    for job in jobs {
        wanted.push((ids(world, &job, only_problems)?, job));
    }
    let all = wanted.into_iter().flat_map(move |(ids, job)| {
        let reader = JobReader::new(world, &job);
        ids.into_iter().map(move |run| {
            let seen = reader.observe(run);
            Listed { id: format!("{job}/{run}"), line: seen.line, title: seen.title, state: seen.state }
        })
    });
    Ok(all.filter(move |run| !only_problems || !(run.state.is_success() || run.state == RunState::Replaced)))
}

/// The jobs that have a folder among the runs or in the ledger's, whether or not their file is still there.
pub fn jobs_with_records(world: &dyn World) -> Result<BTreeSet<Name>, Problem> {
    let mut jobs = BTreeSet::new();
    let runs = world.runs();
    let ledger = world.ledger_folder();
    for folder in [&*runs, &*ledger] {
        match world.disk().list(folder) {
            Ok(entries) => {
                let folders = entries.iter().filter(|(_, kind)| *kind != handoff_sys::disk::FileKind::File);
                jobs.extend(folders.filter_map(|(name, _)| name.parse().ok()));
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            // A reviewer may be shut out of the ledger. Each run then says that its state is unknown.
            Err(_) if folder != &*runs => {}
            Err(error) => return Err(Problem::of_file(folder, &error, "check the folder's permissions")),
        }
    }
    Ok(jobs)
}

fn ids(world: &dyn World, job: &Name, only_problems: bool) -> Result<BTreeSet<RunId>, Problem> {
    // When the ledger cannot be read, every run is listed, and each says so.
    let in_doubt = world.ledger(job).runs_in_doubt().ok();
    if only_problems && let Some(in_doubt) = &in_doubt {
        let mut index = Index::load(world, job);
        index.refresh(world, job)?;
        if index.check_ledger(world, job).is_ok() {
            let others = index.entries().iter().filter(|entry| !entry.state.is_success());
            return Ok(others
                .map(|entry| entry.id)
                .chain(index.ledger_faults())
                .chain(in_doubt.clone())
                .collect());
        }
    }
    let present = RunHistory::of(world.disk(), &world.runs(), job, world.now()).runs()?;
    Ok(present.into_iter().chain(in_doubt.into_iter().flatten()).collect())
}
