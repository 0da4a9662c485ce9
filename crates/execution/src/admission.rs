//! Gathers the facts on which the protocol admits a run, and words its refusals.

use chrono::{DateTime, Utc};
use handoff_ledger::LockedSlot;
use handoff_protocol::{Admission, RunFacts, SlotState, admit};
use handoff_review::{Policy, Tally};
use handoff_schemas::{Code, Problem, job::CatchUp, journal::Event, text};
use handoff_store::SEAL_FILE;

use crate::case::Case;

const CAUSES_LISTED_MAX: usize = 3;

/// The protocol's answer, as far as the caller has to act on it.
pub(crate) enum Verdict {
    /// Nothing is left to send: the steps' records give the status.
    Conclude,
    Settle {
        step: String,
    },
    /// Append this, then ask again.
    Record(Event),
    Stop(Problem),
    Act,
}

impl Case<'_> {
    pub fn verdict(&self, state: &SlotState) -> Result<Verdict, Problem> {
        let (plan, id, name) = (self.plan(), self.run.id(), self.name());
        let expiry = plan.expiry_under(&self.job);
        let is_repaired = plan.run.next().iter().flat_map(|next| self.places_of(*next)).any(|folder| {
            // A repair that cannot be looked at must not let the run that it replaces go out.
            self.world.disk().exists(&folder.join(SEAL_FILE)).unwrap_or(true)
        });
        let mut facts = RunFacts {
            id,
            steps: plan
                .effects()
                .map(|(effect, to)| (to.step.clone(), self.run.content_hash(effect)))
                .collect(),
            is_valid: self.checked.is_ok(),
            is_repaired,
            is_expired: self.world.now() >= expiry,
            is_overtaken: false,
            is_rejected: false,
            awaits_review: self.checked.as_ref().is_ok_and(|checked| checked.needs_review),
        };
        // The rest read other files, so they are looked up only when the answer turns on them.
        let is_open = matches!(
            admit(state, &facts),
            Admission::Invalid | Admission::Expired | Admission::Waiting | Admission::Act
        );
        let tally = is_open.then(|| self.tally()).transpose()?;
        let rejection = tally.as_ref().and_then(|tally| self.rejection(tally));
        facts.is_rejected = rejection.is_some();
        facts.awaits_review &= tally.as_ref().is_none_or(|tally| tally.approvals_missing() > 0);
        let may_be_stale = self.job.catch_up != CatchUp::All
            && matches!(admit(state, &facts), Admission::Act | Admission::Waiting);
        let newer_slot = if may_be_stale { self.ledger.newer_slot_that_acted(plan.run.slot)? } else { None };
        facts.is_overtaken = newer_slot.is_some();

        let lasting = |problem: Problem| match state.refusal(id) {
            Some(recorded) => Verdict::Stop(recorded.clone()),
            None => Verdict::Record(Event::Refused { of: id, problem }),
        };
        Ok(match admit(state, &facts) {
            Admission::Finished | Admission::NothingToDo => Verdict::Conclude,
            Admission::Settle { step } => Verdict::Settle { step },
            Admission::TakeOver => Verdict::Record(Event::TookOver { by: id }),
            Admission::Act => Verdict::Act,
            Admission::Replaced | Admission::AlreadyRefused => lasting(self.replaced(state)),
            Admission::Expired => lasting(expired(&name, expiry)),
            Admission::Invalid => {
                Verdict::Stop(self.checked.as_ref().expect_err("`is_valid` was read from it").clone())
            }
            Admission::ChangesFinished { step } => Verdict::Stop(Problem::new(
                Code::ViolatesPlan,
                format!("step `{step}` is already done, and this repair changes or drops it"),
                format!(
                    "correct what is out at its destination; `planner repair {name}` keeps finished steps as they were"
                ),
            )),
            Admission::Stale => Verdict::Stop(Problem::new(
                Code::Stale,
                format!("a newer slot of this job, {}, has already acted", text::list(newer_slot)),
                r#"nothing needs doing; to send older slots too, set catch_up = "all" in the job"#,
            )),
            Admission::Rejected => lasting(rejection.expect("`is_rejected` was read from it")),
            Admission::Waiting => {
                Verdict::Stop(waiting(&name, &tally.expect("a run that waits is open"), expiry))
            }
        })
    }

    pub fn policy(&self) -> Policy {
        Policy::new(&self.job, &self.run, |path| self.world.path(path), &self.world.runs())
    }

    pub fn tally(&self) -> Result<Tally, Problem> {
        Tally::read(self.world.disk(), &self.run, &self.policy(), self.world.now())
    }

    /// Stops a run between two steps, if it has been rejected since it was admitted.
    pub fn require_no_rejection(&self, slot: &mut LockedSlot<'_>) -> Result<(), Problem> {
        self.record_rejection(slot)?.map_or(Ok(()), Err)
    }

    /// Makes a rejection in the run's folder last.
    pub fn record_rejection(&self, slot: &mut LockedSlot<'_>) -> Result<Option<Problem>, Problem> {
        let (rejection, of) = (self.rejection(&self.tally()?), self.run.id());
        if let Some(problem) = rejection.clone().filter(|_| slot.state().refusal(of).is_none()) {
            slot.append(Event::Refused { of, problem }, self.world.now())?;
        }
        Ok(rejection)
    }

    fn rejection(&self, tally: &Tally) -> Option<Problem> {
        // The ledger keeps this for every copy of the folder, so it names none of them.
        rejected(&self.plan().label(), tally)
    }

    fn replaced(&self, state: &SlotState) -> Problem {
        let (id, job) = (self.run.id(), &self.job.name);
        let holder = state.holder().filter(|holder| holder.run >= id.run && *holder != id);
        match holder {
            Some(twin) if twin.run == id.run => Problem::new(
                Code::Replaced,
                format!("another plan for this slot, with seal {}, has already acted", twin.seal.short()),
                format!(
                    "nothing needs doing; to finish that plan, restore its folder, or run `planner repair {}`",
                    self.name()
                ),
            ),
            _ => {
                let repair = holder.map(|holder| holder.run).or(id.run.next()).unwrap_or(id.run);
                let message = format!("this run was replaced by its repair, {repair}");
                Problem::new(
                    Code::Replaced,
                    message,
                    format!("run the repair: `executor run {job}/{repair}`"),
                )
            }
        }
    }
}

pub(crate) fn rejected(name: &str, tally: &Tally) -> Option<Problem> {
    let hint = format!(
        "a rejection lasts. To make a new run for review, run one of:\n  \
         planner repair {name}    (the model is given the reason)\n  \
         planner repair {name} --from DIR    (your own correction)"
    );
    Some(Problem::new(Code::Rejected, tally.rejection()?, hint))
}

pub(crate) fn waiting(name: &str, tally: &Tally, expiry: DateTime<Utc>) -> Problem {
    let Tally { approvals, approvals_needed, ignored, faults, .. } = tally;
    let so_far = match approvals_needed {
        1 => String::new(),
        _ => format!(" (approvals: {approvals} of {approvals_needed})"),
    };
    let mut message =
        format!("the job asks for review{so_far}, and the run expires at {}", text::time(expiry));
    let ignored =
        ignored.iter().map(|file| format!("{} counts for nothing: {}", text::quote(&file.file), file.why));
    message.extend(
        faults.iter().cloned().chain(ignored).take(CAUSES_LISTED_MAX).map(|cause| format!(".\n  {cause}")),
    );
    let hint = format!(
        "read it with `executor show {name}`, then run one of:\n  \
         executor approve {name}\n  executor reject {name} --reason TEXT"
    );
    Problem::new(Code::Waiting, message, hint)
}

pub(crate) fn expired(name: &str, expiry: DateTime<Utc>) -> Problem {
    let hint = format!("if it should still go out, seal it anew with `planner repair {name} --keep`");
    Problem::new(Code::Expired, format!("the run expired at {}", text::time(expiry)), hint)
}
