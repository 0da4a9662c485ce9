//! `executor prune`: removes the folders of finished runs. The ledger is never touched.
//!
//! A slot's runs go together, oldest first: without its repair, a run would look free to act again.

use chrono::{DateTime, Utc};
use handoff_disk::{Disk, RealDisk};
use handoff_execution::{RealWorld, World, listed};
use handoff_home::Home;
use handoff_schemas::{Code, Name, Problem, RunId, Slot, Status, result::Line};
use handoff_store::{Fate, JobRuns, Past, Summary, unavailable};

use crate::{standing::plan_in, watch::run_folder};

/// Removes what is older than `cutoff`, with a line for each. Returns how many old runs had to stay.
pub fn prune(
    home: &Home,
    job: &Name,
    cutoff: DateTime<Utc>,
    is_dry_run: bool,
    report: &dyn Fn(&Line),
) -> Result<usize, Problem> {
    let folder = home.runs().join(&**job);
    if !folder.is_dir() {
        return Ok(0);
    }
    let world = RealWorld::quiet(home);
    let ledger = world.ledger(job);
    let lock_both = || Ok::<_, Problem>((JobRuns::lock(&RealDisk, &home.runs(), job)?, ledger.lock_job()?));
    let locks = (!is_dry_run).then(lock_both).transpose()?;

    let past = Past::of(&RealDisk, &home.runs(), job, home.now());
    let mut names: Vec<_> = RealDisk.list(&folder).map_err(|error| unavailable(&folder, &error))?;
    names.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut ids: Vec<RunId> = names.iter().filter_map(|(name, _)| name.parse().ok()).collect();
    ids.sort();
    // A slot that was sealed ahead of its time is as old as its seal.
    let is_old = |run: &RunId| {
        run.slot.time() < cutoff
            || plan_in(&run_folder(home, job, *run)).is_some_and(|plan| plan.created_at < cutoff)
    };
    let (mut going, mut kept) = (Vec::new(), 0);
    for slot in ids.chunk_by(|a, b| a.slot == b.slot).filter(|slot| slot.iter().all(is_old)) {
        match slot.iter().map(|run| finished(&world, job, &past, *run)).collect::<Option<Vec<_>>>() {
            Some(summaries) => going.extend(summaries),
            None => kept += slot.len(),
        }
    }
    let slot_of_attempt = |name: &str| Some(name.split_once(".failed-")?.0.parse::<RunId>().ok()?.slot);
    let attempts = names.into_iter().map(|(name, _)| name);
    let attempts = attempts.filter(|name| slot_of_attempt(name).is_some_and(|slot| slot < Slot::at(cutoff)));

    if locks.is_some() && !going.is_empty() {
        past.note_pruned(&going)?;
    }
    for name in going.iter().map(|summary| summary.run.to_string()).chain(attempts) {
        locks.iter().try_for_each(|(runs, _)| runs.remove(&name))?;
        report(&Line::new(&folder.join(name), Status::Finished));
    }
    Ok(kept)
}

/// What must be remembered of a run, if nothing more can come of it. Any doubt keeps it.
fn finished(world: &dyn World, job: &Name, past: &Past<'_>, run: RunId) -> Option<Summary> {
    let line = listed(world, format!("{job}/{run}")).line;
    let summary = past.summary(run).ok()??;
    let is_over = match line.error.map(|problem| problem.code) {
        // The folder must know it too, or its items would be forgotten.
        None if line.status == Status::Published => summary.fate == Fate::Published,
        None => line.status == Status::Skipped,
        Some(Code::JobChanged | Code::ViolatesPlan) => summary.fate == Fate::Dropped,
        Some(code) => code.ends_a_run(),
    };
    let fate = if summary.fate == Fate::Holding { Fate::Dropped } else { summary.fate };
    is_over.then_some(Summary { fate, ..summary })
}
