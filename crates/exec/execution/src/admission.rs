//! Gathers the facts on which the protocol admits a run, and words its refusals.

use chrono::{DateTime, Utc};
use handoff_approvals::{Policy, Tally};
use handoff_ledger::LockedSlot;
use handoff_protocol::{Admission, RunFacts, SlotState, admit};
use handoff_schemas::{Code, Problem, Slot, journal::Event, text};
use handoff_store::{SEAL_FILE, unavailable};

use crate::{case::Case, items::Repeats, report::Progress};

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
    /// Record a refusal as `already_sent`, then ask again.
    RefuseRepeats(Repeats),
    Stop(Problem),
    Act,
}

/// The facts about a run, with what is needed to put them in words.
pub(crate) struct Findings<'a> {
    pub facts: RunFacts,
    pub progress: Progress<'a>,
    pub tally: Option<Tally>,
    pub newer_slot: Option<Slot>,
    repeats: Repeats,
}

impl Case<'_> {
    pub fn findings(&self, state: &SlotState) -> Result<Findings<'_>, Problem> {
        let plan = self.plan();
        let progress = self.progress(state);
        let steps = plan.effects().map(|(effect, to)| (to.step.clone(), self.run.content_hash(effect)));
        let mut facts = RunFacts {
            id: self.run.id(),
            steps: steps.collect(),
            is_valid: self.checked.is_ok(),
            is_repaired: false,
            is_expired: self.world.now() >= plan.expiry_under(&self.job),
            is_overtaken: false,
            is_rejected: false,
            awaits_review: self.checked.as_ref().is_ok_and(|checked| checked.needs_review),
            has_failed: progress.failure.is_some(),
            repeats_items: false,
        };
        // The rest read other files, so each is looked up only when the answer may turn on it.
        let is_decided = |facts: &RunFacts| {
            use Admission::*;
            matches!(admit(state, facts), Finished | AlreadyRefused | Replaced | Settle { .. })
        };
        if !is_decided(&facts) {
            facts.is_repaired = self.is_repaired()?;
        }
        let mut tally = None;
        if !is_decided(&facts) && !facts.steps.is_empty() {
            let tally = tally.insert(self.tally()?);
            facts.is_rejected = tally.rejection().is_some();
            facts.awaits_review &= tally.approvals_missing() > 0;
        }
        let mut newer_slot = None;
        if tally.is_some() || state.first_doubt().is_some() {
            newer_slot = self.overtaking_slot()?;
            facts.is_overtaken = newer_slot.is_some();
        }
        let mut repeats = Repeats::default();
        if matches!(admit(state, &facts), Admission::TakeOver | Admission::Waiting | Admission::Act) {
            repeats = self.repeats()?;
            facts.repeats_items = !repeats.items.is_empty();
        }
        Ok(Findings { facts, progress, tally, newer_slot, repeats })
    }

    /// A repair that cannot be looked at is an error: the run may neither go out nor be closed for good.
    fn is_repaired(&self) -> Result<bool, Problem> {
        for folder in self.plan().run.next().iter().flat_map(|next| self.places_of(*next)) {
            let seal = folder.join(SEAL_FILE);
            if self.world.disk().exists(&seal).map_err(|error| unavailable(&seal, &error))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn verdict(&self, state: &SlotState) -> Result<Verdict, Problem> {
        Ok(self.verdict_on(state, &self.findings(state)?))
    }

    pub fn verdict_on(&self, state: &SlotState, findings: &Findings<'_>) -> Verdict {
        let id = self.run.id();
        let name = self.name();
        let expiry = self.plan().expiry_under(&self.job);
        let tally = || findings.tally.as_ref().expect("the verdicts of an open run have been read");
        let lasting = |problem: Problem| match state.refusal(id) {
            Some(recorded) => Verdict::Stop(recorded.clone()),
            None => Verdict::Record(Event::Refused { of: id, problem }),
        };
        match admit(state, &findings.facts) {
            Admission::Finished | Admission::NothingToDo | Admission::Failed => Verdict::Conclude,
            Admission::Settle { step } => Verdict::Settle { step },
            Admission::TakeOver => Verdict::Record(Event::TookOver { by: id }),
            Admission::Act => Verdict::Act,
            Admission::Replaced | Admission::AlreadyRefused => lasting(self.replaced(state)),
            Admission::Expired => lasting(expired(&name, expiry)),
            Admission::AlreadySent => Verdict::RefuseRepeats(findings.repeats.clone()),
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
            Admission::Stale if findings.newer_slot == Some(id.run.slot) => Verdict::Stop(Problem::new(
                Code::Stale,
                "this slot has already acted, under a name in `formerly`",
                "nothing needs doing",
            )),
            Admission::Stale => Verdict::Stop(Problem::new(
                Code::Stale,
                format!("a newer slot of this job, {}, has already acted", text::list(findings.newer_slot)),
                r#"nothing needs doing; to send older slots too, set catch_up = "all" in the job"#,
            )),
            Admission::Rejected => lasting(self.rejection(tally()).expect("`is_rejected` was read from it")),
            Admission::Waiting => Verdict::Stop(waiting(&name, tally(), expiry)),
        }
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
