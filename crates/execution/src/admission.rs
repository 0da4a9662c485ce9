//! Gathers the facts on which the protocol admits a run, and words its refusals.

use handoff_protocol::{Admission, RunFacts, SlotState, admit};
use handoff_schemas::{Code, Problem, job::CatchUp, journal::Event, text};
use handoff_store::SEAL_FILE;

use crate::case::Case;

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
                .map(|(effect, to)| (to.step.clone(), plan.content_hash(effect, self.run.files())))
                .collect(),
            is_valid: self.checked.is_ok(),
            is_repaired,
            is_expired: self.world.now() >= expiry,
            is_overtaken: false,
            awaits_review: self.checked.as_ref().is_ok_and(|checked| checked.needs_review),
        };
        // This one may list a folder, so it is looked up only when the answer turns on it.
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
            Admission::Expired => {
                let hint =
                    format!("if it should still go out, seal it anew with `planner repair {name} --keep`");
                lasting(Problem::new(
                    Code::Expired,
                    format!("the run expired at {}", text::time(expiry)),
                    hint,
                ))
            }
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
            Admission::Waiting => Verdict::Stop(Problem::new(
                Code::Waiting,
                format!("the job asks for review, and the run expires at {}", text::time(expiry)),
                format!(
                    "read it with `executor run {name} --dry-run`. To send it, set review = \"none\" in the job \
                     and seal it anew with `planner repair {name} --keep`"
                ),
            )),
        })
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
