//! Keeps a job's slots in order, unless it has `catch_up = "all"`.
//!
//! A newer slot overtakes an older one by acting, so an older doubt that can settle itself does so first.
//! Afterwards its repeat would arrive out of order.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{Code, Problem, Slot, Status, job::CatchUp, journal::Record, text};
use handoff_store::{RunHistory, SealedRun, read_journal, unavailable};

use crate::{
    admission::Findings,
    case::{Case, Lookups},
};

impl<'w> Case<'w> {
    /// The newest later slot that has acted, or this one if it has under an earlier name. One that is still in the future overtakes nothing.
    pub fn overtaking_slot(&self) -> Result<Option<Slot>, Problem> {
        let own = self.plan().run.slot;
        let now = Slot::at(self.world.now());
        // The planner keeps an earlier name's slots closed, but only as far as `runs/` shows them.
        for name in &self.job.formerly {
            if SlotState::of(self.world.ledger(name).read(own)?.records()).has_acted() {
                return Ok(Some(own));
            }
        }
        if self.job.catch_up == CatchUp::All {
            return Ok(None);
        }
        let due = if own < now { self.due_slot_that_acted(own, now)? } else { None };
        if due.is_some() || !self.was_passed_over()? {
            return Ok(due);
        }
        // The clock was set back, or the ledger was restored. The slot that overtook it still went first.
        match self.newest_that_acted((Excluded(own), Unbounded))? {
            Some(newer) => Ok(Some(newer)),
            None => self.newer_slot_in_runs(own),
        }
    }

    /// Under any of the job's names.
    fn newest_that_acted(&self, range: (Bound<Slot>, Bound<Slot>)) -> Result<Option<Slot>, Problem> {
        let mut newest = self.ledger.newest_that_acted(range)?;
        for name in &self.job.formerly {
            newest = newest.max(self.world.ledger(name).newest_that_acted(range)?);
        }
        Ok(newest)
    }

    /// The first later slot that has acted by its folder, where the ledger has lost that.
    fn newer_slot_in_runs(&self, own: Slot) -> Result<Option<Slot>, Problem> {
        let disk = self.world.disk();
        let runs = RunHistory::of(disk, &self.world.runs(), &self.job.name, self.world.now()).runs()?;
        for run in runs.into_iter().filter(|run| run.slot > own) {
            let [folder, _] = self.places_of(run);
            let journal: Vec<Record> = read_journal(disk, &folder)?.into_iter().map(Record::from).collect();
            if SlotState::of(&journal).has_acted()
                && self.ledger.read(run.slot)?.records().len() < journal.len()
            {
                return Ok(Some(run.slot));
            }
        }
        Ok(None)
    }

    /// Whether its result may have told that a newer slot had acted.
    fn was_passed_over(&self) -> Result<bool, Problem> {
        let code = self.earlier_result()?.and_then(|result| result.error).map(|problem| problem.code);
        let has_pins = self.job.inputs.values().any(|input| input.pin);
        Ok(matches!(code, Some(Code::Unfinished | Code::InDoubt)) || (code == Some(Code::Stale) && !has_pins))
    }

    fn due_slot_that_acted(&self, own: Slot, now: Slot) -> Result<Option<Slot>, Problem> {
        let Some(known) = &self.lookups.newest_acted else {
            return self.newest_that_acted((Excluded(own), Included(now)));
        };
        let newest = match known.get() {
            Some(newest) => *newest,
            None => {
                let newest = self.newest_that_acted((Unbounded, Included(now)))?;
                *known.get_or_init(|| newest)
            }
        };
        Ok(newest.filter(|newest| *newest > own))
    }

    /// The run before this one whose doubt a tick could still settle. The caller holds the job's lock.
    pub fn older_doubt(&self) -> Result<Option<Case<'w>>, Problem> {
        if self.job.catch_up == CatchUp::All {
            return Ok(None);
        }
        // Any doubt before that slot has been overtaken by it, and no tick will send for it again.
        let Some(slot) = self.ledger.newest_that_acted(..self.plan().run.slot)? else { return Ok(None) };
        let state = SlotState::of(self.ledger.read(slot)?.records());
        let Some(intent) = state.first_doubt().and_then(|step| state.step(step).intent.as_ref()) else {
            return Ok(None);
        };
        for folder in self.places_of(intent.by.run) {
            if !self.world.disk().exists(&folder).map_err(|error| unavailable(&folder, &error))? {
                continue;
            }
            let settling = SealedRun::open(self.world.disk(), &folder).and_then(|run| {
                let older = Case::new(self.world, run, self.job.clone(), Lookups::default());
                let (_, state) = older.read_ledger()?;
                // Whatever its result says: that is `in_doubt` too when an outcome could not be recorded.
                let can_settle =
                    matches!(older.present_after(&state, None, false)?.state, RunState::Settling(_));
                Ok((can_settle && older.overtaking_slot()?.is_none()).then_some(older))
            });
            match settling {
                // A folder that is tampered with, or ahead of the ledger, needs a person, and blocks nothing.
                Err(problem) if problem.code.status() != Status::Deferred => {}
                found => return found,
            }
        }
        Ok(None)
    }

    /// Why this run waits for an older one.
    pub fn held_by(&self, older: &Case<'_>, cause: &Problem) -> Problem {
        let code = if cause.code.status() == Status::Deferred { cause.code } else { Code::Unavailable };
        let message = format!(
            "the older run {} must be settled first, so that the two arrive in order: {}",
            older.plan().run,
            cause.message.lines().next().unwrap_or_default().trim_end_matches('.')
        );
        let hint = format!(
            "mend that cause, then run `executor run {}`. Or answer the doubt yourself: executor show {}",
            self.name(),
            older.name()
        );
        Problem::new(code, message, hint)
    }

    pub fn unfinished(&self, findings: &Findings<'_>) -> Problem {
        let name = self.name();
        let message = format!(
            "this run had begun when a newer slot, {}, acted, so no tick will finish it",
            text::list(findings.newer_slot)
        );
        let renewal = format!("planner repair {name} --keep | executor run -");
        let finish = if findings.facts.is_expired { renewal } else { format!("executor run {name}") };
        let hint = format!(
            "the next slot that succeeds clears this. To decide it yourself, run one of:\n  \
             {finish}    (its other steps arrive late)\n  \
             executor reject {name} --reason TEXT    (they are never sent)"
        );
        Problem::new(Code::Unfinished, message, hint)
    }
}
