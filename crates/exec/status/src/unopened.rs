//! Where a run stands when its folder or its job cannot be opened.

use std::path::Path;

use handoff_ledger::SlotLog;
use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{
    Code, Name, Problem, RunId, Status,
    journal::{Event, JOURNAL_FILE},
    result::Line,
    text,
};
use handoff_store::{read_report, stored_result, unavailable};

use crate::{Hint, NextCommand, Observation, ResolveFlags, World, result::line_of};

/// What could not be opened.
pub(crate) enum Unopened {
    Folder(Problem),
    Job(Problem),
}

/// The ledger still speaks for such a run, so that a broken job or a lost folder hides no doubt.
pub(crate) fn observe_unopened(world: &dyn World, folder: &Path, unopened: Unopened) -> Observation {
    let by_ledger = match place_in_home(world, folder) {
        Some((job, run)) => by_ledger(world, folder, &job, run, &unopened),
        None => Ok(None),
    };
    let (Unopened::Folder(problem) | Unopened::Job(problem)) = unopened;
    match by_ledger {
        Ok(Some(observation)) => observation,
        Ok(None) => Observation::unread(folder, problem),
        Err(of_ledger) => Observation::unread(folder, of_ledger),
    }
}

fn by_ledger(
    world: &dyn World,
    folder: &Path,
    job: &Name,
    run: RunId,
    unopened: &Unopened,
) -> Result<Option<Observation>, Problem> {
    let disk = world.disk();
    let ledger = world.ledger(job);
    let log = ledger.read(run.slot)?;
    let slot = SlotState::of(log.records());
    let is_gone = !disk.exists(folder).map_err(|error| unavailable(folder, &error))?;
    let cause = match unopened {
        Unopened::Folder(_) if is_gone => "its folder is gone".to_owned(),
        Unopened::Folder(problem) | Unopened::Job(problem) => problem.message.clone(),
    };
    let stopped = |problem: Problem| Observation {
        recorded_at: log.records().last().map(|record| record.at),
        ..Observation::bare(RunState::stopped_by(problem.code), Line::stopped(Some(folder), problem))
    };

    if let Some(step) = slot.first_doubt() {
        let is_open = log.records().last().is_some_and(|last| matches!(last.event, Event::Intent { .. }));
        if is_open && ledger.is_sending(run.slot) {
            return Ok(Some(Observation::bare(RunState::Sending, Line::new(folder, Status::Sealed))));
        }
        let to = text::list(slot.step(step).intent.iter().map(|intent| &intent.to));
        let message = format!("step `{step}` may have reached {to}, and no tick can settle that: {cause}");
        let resolve = |flags| NextCommand::Resolve(format!("{job}/{run}"), step.clone(), flags);
        let hint = Hint::new(format!("fix that, or look at {to} and run one of:"))
            .choice(resolve(ResolveFlags::Done))
            .choice(resolve(ResolveFlags::NotDone));
        return Ok(Some(stopped(Problem::new(Code::InDoubt, message, hint))));
    }
    match unopened {
        Unopened::Job(_) => {
            let journal = SlotLog::parse(read_report(disk, folder, JOURNAL_FILE)?.unwrap_or_default()).0;
            let result = stored_result(disk, folder)?;
            if !log.bytes().starts_with(journal.bytes()) {
                return Ok(None);
            }
            let ended = result.filter(|result| RunState::recorded(result).is_over());
            Ok(ended.map(|result| {
                let state = RunState::recorded(&result);
                let recorded_at = Some(result.written_at);
                Observation { recorded_at, ..Observation::bare(state, line_of(folder, result)) }
            }))
        }
        Unopened::Folder(_) if !is_gone => Ok(None),
        Unopened::Folder(_) => {
            // A run that never tried to send is named by its refusal alone.
            let mut named = log.records().iter().rev().filter_map(|record| record.event.run());
            let own = slot.holder().or(named.find(|sealed| sealed.run == run));
            let refusal = own.and_then(|sealed| slot.refusal(sealed));
            let unsent = slot.steps().find(|(_, record)| !record.is_done());
            Ok(match (refusal, unsent) {
                (Some(refusal), _) => Some(stopped(refusal.clone())),
                (None, Some((step, _))) => Some(stopped(Problem::new(
                    Code::Unsealed,
                    format!("the ledger shows that step `{step}` was tried and is not done, and {cause}"),
                    Hint::new("restore the folder, or plan the slot again: ")
                        .command(NextCommand::Plan(job.clone(), Some(run.slot))),
                ))),
                (None, None) if slot.has_acted() => {
                    Some(Observation::bare(RunState::Published, Line::new(folder, Status::Published)))
                }
                (None, None) => None,
            })
        }
    }
}

/// The job and the run that a folder's place names. A copy elsewhere may belong to another ledger.
fn place_in_home(world: &dyn World, folder: &Path) -> Option<(Name, RunId)> {
    let label = folder.strip_prefix(world.runs()).ok()?.to_str()?;
    let (job, run) = label.split_once('/')?;
    job.parse().ok().zip(run.parse().ok())
}
