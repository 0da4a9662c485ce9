//! `resolve` and `adopt`: how a person tells the ledger what it cannot find out. Neither sends.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_ledger::{LeasePolicy, LockedSlot, SlotLog};
use handoff_protocol::{RunState, SlotState, StepState};
use handoff_schemas::{
    Code, Name, Problem, RunId, Status,
    journal::{Event, JOURNAL_FILE, Outcome, Witness},
    plan::{Items, effect_key},
    result::Line,
    text,
};

use crate::{
    World,
    case::{Case, trace_file},
    index::Index,
    observe,
};

#[derive(Clone, Debug)]
pub enum Resolution {
    Done { url: Option<String> },
    NotDone,
}

/// Records what a person saw at the destination.
pub fn resolve(
    world: &dyn World,
    folder: &Path,
    step: &str,
    resolution: Resolution,
    lease_policy: LeasePolicy,
) -> Line {
    if let Err(problem) = resolution.require_address() {
        return Line::stopped(Some(folder), problem);
    }
    amend(world, folder, lease_policy, |case, slot| {
        case.require_current(slot.lines())?;
        let record = slot.state().step(step);
        let planned = || case.plan().result.iter().map(|expected| expected.step.as_str());
        if !record.is_in_doubt() && !planned().any(|name| name == step) {
            let message = format!("the run has no step {}", text::quote(step));
            return Err(Problem::new(Code::Usage, message, text::suggest(step, planned())));
        }
        case.require_no_command(step)?;
        let (done, url) = match (resolution, record.state_for(case.run.id())) {
            (Resolution::NotDone, StepState::Done) => {
                let message = format!("step `{step}` is done, and a step that is done is never opened again");
                return Err(Problem::new(
                    Code::Usage,
                    message,
                    format!("to send once more, plan a new slot: `planner plan {}`", case.job.name),
                ));
            }
            (Resolution::Done { url: None }, StepState::Done)
            | (Resolution::NotDone, StepState::NotSent { .. }) => return Ok(()),
            (Resolution::Done { url }, _) => (true, url),
            (Resolution::NotDone, StepState::MaybeSent { .. } | StepState::Failed) => (false, None),
        };
        // A step that was done by hand has no intent to name its items.
        if !slot.state().has_acted() {
            slot.act_on(case.plan().items());
        }
        slot.append(Event::Settled { step: step.into(), by: Witness::Operator, done, url }, world.now())
    })
}

/// Answers a doubt whose run cannot be opened, because its folder or its job is gone or broken.
/// `None` if the ledger has no doubt about that step.
pub fn resolve_lost(
    world: &dyn World,
    job: &Name,
    run: RunId,
    step: &str,
    resolution: Resolution,
    lease_policy: LeasePolicy,
) -> Result<Option<Line>, Problem> {
    let folder = world.runs().join(&**job).join(run.to_string());
    let ledger = world.ledger(job);
    let is_in_doubt = |state: &SlotState| state.step(step).is_in_doubt();
    if Case::open(world, &folder).is_ok() || !is_in_doubt(&SlotState::of(ledger.read(run.slot)?.records())) {
        return Ok(None);
    }
    resolution.require_address()?;
    let mut slot = ledger.lock_with(run.slot, lease_policy)?;
    let trace = trace_file(&ledger, job, run.slot, step);
    if let Some(pid) = world.running_command(&trace) {
        let message = format!("the command of step `{step}` is still running as process {pid}");
        return Err(Problem::new(Code::Locked, message, "wait for it or end it, then look again"));
    }
    if is_in_doubt(slot.state()) {
        let (done, url) = match resolution {
            Resolution::Done { url } => (true, url),
            Resolution::NotDone => (false, None),
        };
        slot.append(Event::Settled { step: step.into(), by: Witness::Operator, done, url }, world.now())?;
    }
    drop(slot);
    tracing::info!("recorded. Nothing was sent");
    handoff_store::wake(world.disk(), &world.runs());
    Ok(Some(observe(world, &folder).line))
}

impl Resolution {
    fn require_address(&self) -> Result<(), Problem> {
        match self {
            Self::Done { url: Some(url) } if !handoff_destinations::is_web_address(url) => Err(Problem::new(
                Code::Usage,
                "--url is not an http or https address",
                "give the whole address",
            )),
            Self::Done { .. } | Self::NotDone => Ok(()),
        }
    }
}

/// Takes what a folder's journal knows into a ledger that lacks it.
pub fn adopt(world: &dyn World, folder: &Path) -> Line {
    let line = amend(world, folder, LeasePolicy::Wait, |case, slot| {
        let journal = case.journal()?;
        let is_foreign = |event: &Event| matches!(event, Event::Intent { step, intent } if intent.key != effect_key(&case.job.name, case.plan().run.slot, step));
        if journal.records().iter().any(|record| is_foreign(&record.event)) {
            let message = format!("{JOURNAL_FILE} belongs to another job or slot");
            return Err(Problem::new(
                Code::Tampered,
                message,
                "remove it from this folder, or restore the right one",
            ));
        }
        let events: Vec<_> = if slot.lines().records().is_empty() {
            journal
                .records()
                .iter()
                .map(|record| (record.event.clone(), record.at, journal.items_of(record)))
                .collect()
        } else {
            with_items(cautions(&journal, slot, world.now()), &journal)
        };
        tracing::info!("adopted {} records", events.len());
        if events.is_empty() { Ok(()) } else { slot.append_with_items(events) }
    });
    // A power cut could bring the old journal back. That is safe, but it would have to be adopted again.
    let _ = world.disk().sync(&folder.join(JOURNAL_FILE)).and_then(|()| world.disk().sync(folder));
    line
}

/// Gives the first adopted intent or answer the items that the journal has acted on, and each refusal its own.
fn with_items(events: Vec<(Event, DateTime<Utc>)>, journal: &SlotLog) -> Vec<(Event, DateTime<Utc>, Items)> {
    let mut named = journal.acted_items();
    let add_items = |(event, at)| {
        let items = match &event {
            Event::Intent { .. } | Event::Settled { .. } => std::mem::take(&mut named),
            Event::Refused { of, .. } => journal.already_sent(*of),
            Event::Outcome { .. } | Event::TookOver { .. } => Items::new(),
        };
        (event, at, items)
    };
    events.into_iter().map(add_items).collect()
}

/// What a journal adds to a ledger that has records of its own: effects, doubts and refusals.
///
/// Whoever can write a run folder can write its journal, so nothing in it clears one of the ledger's doubts.
fn cautions(journal: &SlotLog, slot: &LockedSlot<'_>, now: DateTime<Utc>) -> Vec<(Event, DateTime<Utc>)> {
    if slot.lines().bytes().starts_with(journal.bytes()) {
        return Vec::new();
    }
    let (theirs, ours) = (SlotState::of(journal.records()), slot.state());
    let mut events = Vec::new();
    for (name, record) in theirs.steps().filter(|(name, _)| !ours.step(name).is_done()) {
        let step = || name.to_owned();
        let intent = record.intent.clone().map(|intent| Event::Intent { step: step(), intent });
        if record.is_done() {
            events.extend(intent.map(|event| (event, now)));
            let url = record.url().map(str::to_owned);
            events.push((Event::Settled { step: step(), by: Witness::Journal, done: true, url }, now));
        } else if let Some(doubt) = record.doubt() {
            events.extend(intent.map(|event| (event, doubt.first)));
            let outcome = Outcome::maybe_sent("a run folder's journal has an attempt with no clear answer");
            events.push((Event::Outcome { step: step(), outcome }, now));
        }
    }
    let is_new = |event: &Event| match event {
        Event::Refused { of, .. } => ours.refusal(*of).is_none(),
        Event::TookOver { by } => ours.holder().is_none_or(|holder| holder.run < by.run),
        Event::Intent { .. } | Event::Outcome { .. } | Event::Settled { .. } => false,
    };
    events.extend(
        journal
            .records()
            .iter()
            .filter(|record| is_new(&record.event))
            .map(|record| (record.event.clone(), now)),
    );
    events
}

/// Changes the ledger under its lock, then reports where the run stands.
fn amend(
    world: &dyn World,
    folder: &Path,
    lease_policy: LeasePolicy,
    change: impl FnOnce(&Case<'_>, &mut LockedSlot<'_>) -> Result<(), Problem>,
) -> Line {
    let attempt = || {
        let case = Case::open(world, folder)?;
        let mut slot = case.ledger.lock_with(case.plan().run.slot, lease_policy)?;
        change(&case, &mut slot)?;
        let was_over = case.earlier_result()?.is_some_and(|result| RunState::recorded(&result).is_over());
        let result = case.standing(slot.state());
        let is_reopened = was_over && !RunState::recorded(&result).is_over();
        let line = case.report(&slot, result);
        if is_reopened {
            // Without it, ticks find the run only if it is among the newest. `executor run` always does.
            let _ = Index::note_reopened(world, &case.job.name);
        }
        if line.status == Status::Sealed {
            tracing::info!("recorded. Nothing was sent; to go on: executor run {}", case.name());
        }
        Ok(line)
    };
    attempt().unwrap_or_else(|problem| Line::stopped(Some(folder), problem))
}
