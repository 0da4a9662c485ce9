//! `once_per`: finds the effect in another slot that holds a step back.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use handoff_protocol::{EffectId, SlotState, StepState};
use handoff_schemas::{
    Name, Problem, Slot,
    job::{Job, Period},
    journal::{Event, Record, Witness},
    plan::StoredPlan,
};
use handoff_store::{RunHistory, read_journal};

use crate::{PlannedEffect, RunContext, delivery::only_effect_of};

/// However old their slots, these runs may have been sent late.
const NEWEST_RUNS: usize = 30;

#[derive(Clone, Debug)]
pub struct Hold {
    pub by: Slot,
    /// The earlier effect's address. One that is in doubt has none.
    pub url: Option<String>,
}

impl Hold {
    pub fn record(&self, effect: &EffectId) -> Event {
        Event::Settled {
            step: effect.to_string(),
            by: Witness::OncePer(self.by),
            done: true,
            url: self.url.clone(),
        }
    }
}

/// The longer of the plan's and the current job file's.
pub(crate) fn period_of(step: &Name, plan: &StoredPlan, job: Option<&Job>) -> Option<Period> {
    let today = job.and_then(|job| job.step_rules(step).once_per);
    today.into_iter().chain(plan.step_rules(step).once_per).max_by_key(|period| period.duration())
}

/// The hold on each effect that is still to be sent. It stays true only under the job's lock.
pub fn find_holds(context: &RunContext<'_>, slot: &SlotState) -> Result<HashMap<EffectId, Hold>, Problem> {
    let now = context.world.now();
    let unsent = PlannedEffect::all(context.plan()).filter_map(|planned| {
        let period = period_of(&planned.effect.id, context.plan(), Some(&context.job))?;
        let is_unsent =
            matches!(slot.step(&planned.id).state_for(context.run.id()), StepState::NotSent { .. });
        is_unsent.then(|| (planned.id, now - period.duration()))
    });
    let mut search = Search { since: unsent.collect(), holds: HashMap::new() };
    for name in context.job.names() {
        search.in_ledger(context, name)?;
        search.in_folders(context, name)?;
    }
    hold_followers(context, slot, search.holds)
}

/// A reply or a pull request is held back with the step that it follows, or it would follow another slot's.
fn hold_followers(
    context: &RunContext<'_>,
    slot: &SlotState,
    mut holds: HashMap<EffectId, Hold>,
) -> Result<HashMap<EffectId, Hold>, Problem> {
    let plan = context.plan();
    for planned in PlannedEffect::all(plan).filter(|planned| !slot.step(&planned.id).has_acted()) {
        let Some(leader) = plan.step_rules(&planned.effect.id).follows() else { continue };
        let leader = only_effect_of(plan, leader);
        if let Some(by) = holds.get(leader).map(|hold| hold.by).or(slot.step(leader).held_by) {
            let url =
                SlotState::of(context.ledger.read(by)?.records()).step(&planned.id).url().map(str::to_owned);
            holds.insert(planned.id, Hold { by, url });
        }
    }
    Ok(holds)
}

struct Search {
    /// For each effect that nothing holds so far, the start of its period.
    since: HashMap<EffectId, DateTime<Utc>>,
    holds: HashMap<EffectId, Hold>,
}

impl Search {
    /// An old slot may have been run late, so only a find ends the search.
    fn in_ledger(&mut self, context: &RunContext<'_>, job: &Name) -> Result<(), Problem> {
        let Some(earliest) = self.since.values().min().copied() else { return Ok(()) };
        let ledger = context.world.ledger(job);
        let mut slots = ledger.slots_with(&self.since.keys().map(|effect| &**effect).collect::<Vec<_>>())?;
        let mut visited: HashSet<_> =
            (*job == context.job.name).then(|| context.slot()).into_iter().collect();
        while let Some(slot) = slots.pop().filter(|_| !self.since.is_empty()) {
            match visited.insert(slot).then(|| ledger.read(slot)) {
                Some(Ok(log)) => slots.extend(self.in_slot(slot, log.records())),
                Some(Err(error)) if error.is_inaccessible() || slot.time() > earliest => {
                    return Err(error.into());
                }
                // Otherwise one damaged file from long ago would stop the step for ever.
                Some(Err(_)) | None => {}
            }
        }
        Ok(())
    }

    /// A ledger that was restored may lack what the period's own folders have.
    fn in_folders(&mut self, context: &RunContext<'_>, job: &Name) -> Result<(), Problem> {
        let Some(earliest) = self.since.values().min().copied() else { return Ok(()) };
        let world = context.world;
        let runs = RunHistory::of(world.disk(), &world.runs(), job, world.now()).runs()?;
        let first = runs
            .partition_point(|run| run.slot.time() <= earliest)
            .min(runs.len().saturating_sub(NEWEST_RUNS));
        for &run in runs[first..].iter().filter(|run| run.slot != context.slot()) {
            let journal = read_journal(world.disk(), &world.runs().run(job, run))?;
            let is_recent = journal.iter().any(|entry| entry.at > earliest);
            if is_recent && journal.len() > world.ledger(job).read(run.slot)?.records().len() {
                self.in_slot(run.slot, &journal.into_iter().map(Record::from).collect::<Vec<_>>());
            }
        }
        Ok(())
    }

    /// Returns the slots that held this one back, which are the likeliest to hold ours.
    fn in_slot(&mut self, slot: Slot, records: &[Record]) -> Vec<Slot> {
        let mut likely = Vec::new();
        for (effect, record) in SlotState::of(records).steps().filter(|(_, record)| record.has_acted()) {
            let Some(since) = self.since.get(effect) else { continue };
            let is_the_act = |line: &&Record| match &line.event {
                Event::Intent { step, .. } => **step == **effect,
                // It was done by hand.
                Event::Settled { step, done, .. } => **step == **effect && *done && record.intent.is_none(),
                Event::Outcome { .. } | Event::TookOver { .. } | Event::Refused { .. } => false,
            };
            if let Some(source) = record.held_by {
                likely.push(source);
            } else if records.iter().filter(is_the_act).any(|line| line.at > *since) {
                self.since.remove(effect);
                self.holds.insert(effect.clone(), Hold { by: slot, url: record.url().map(str::to_owned) });
            }
        }
        likely
    }
}
