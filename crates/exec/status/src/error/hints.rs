//! What to do next, for each [`RunError`].

use handoff_protocol::EffectId;
use handoff_schemas::{Code, journal::Outcome, sources::FlagKind};

use super::RunError;
use crate::{Hint, NextCommand, RepairMode, ResolveFlags};

const DESTINATION_AS_IT_WAS: &str =
    "look for it at the destination that the job had then, which `executor show` names";

impl RunError {
    /// `run` is the run as an operator would type it.
    pub fn hint(&self, run: &str) -> Hint {
        let resume = || NextCommand::Run(run.into());
        let repair = |mode| NextCommand::Repair(run.into(), mode);
        let resolve = |effect: &EffectId, flags| NextCommand::Resolve(run.into(), effect.clone(), flags);
        match self {
            Self::Worded(problem) => Hint::new(&problem.hint),
            Self::Ledger(error) => Hint::new(error.hint()),
            Self::ReplacedByRepair { job, repair } => {
                Hint::new("run the repair: ").mention(NextCommand::Run(format!("{job}/{repair}")))
            }
            Self::ReplacedByOtherPlan { .. } => {
                Hint::new("no action is needed; to finish that plan, restore its folder, or run ")
                    .mention(repair(RepairMode::ByModel))
            }
            Self::ChangesFinishedStep { .. } => {
                Hint::new("correct what is already published at its destination; ")
                    .mention(repair(RepairMode::ByModel))
                    .text(" keeps finished steps as they were")
            }
            Self::Rejected { label, .. } => {
                Hint::new("a rejection lasts. To make a new run for review, run one of:")
                    .choice_for(
                        NextCommand::Repair(label.clone(), RepairMode::ByModel),
                        "seals a saved edit, or else gives the model the reason",
                    )
                    .choice_for(NextCommand::Edit(label.clone()), "your own correction")
            }
            Self::ActedUnderFormerName => Hint::new("no action is needed"),
            Self::Overtaken { .. } => {
                Hint::new(r#"no action is needed; to send older slots too, set catch_up = "all" in the job"#)
            }
            Self::Unfinished { is_expired, .. } => {
                let finish = if *is_expired { NextCommand::RenewAndRun(run.into()) } else { resume() };
                Hint::new("the next slot that succeeds clears this. To decide it yourself, run one of:")
                    .choice_for(finish, "its other steps arrive late")
                    .choice_for(NextCommand::Reject(run.into()), "this run never sends them")
            }
            Self::Expired { .. } => {
                Hint::new("if it should still go out, seal it again with ").mention(repair(RepairMode::Keep))
            }
            Self::AlreadySent { job, .. } => {
                Hint::new("the next slot leaves those out and is shown the rest again. To plan one now: ")
                    .command(NextCommand::Plan(job.clone(), None))
            }
            Self::AwaitsReview { flags, .. } => {
                let hint = Hint::new("read it with ")
                    .mention(NextCommand::Show(run.into()))
                    .text(", then run one of:")
                    .choice(NextCommand::Approve(run.into()))
                    .choice(NextCommand::Reject(run.into()));
                if flags.is_empty() {
                    hint
                } else if flags.iter().all(|(_, flag)| flag.kind == FlagKind::NoVerdict) {
                    hint.choice_for(repair(RepairMode::Keep), "asks the judge again")
                } else {
                    hint.choice_for(repair(RepairMode::ByModel), "has the model write it again")
                }
            }
            Self::CheckRefused { .. } => {
                Hint::new("make a run that passes with ").mention(repair(RepairMode::ByModel))
            }
            Self::PinChanged { job, .. } => {
                Hint::new("plan from what it is now: ").mention(NextCommand::Plan(job.clone(), None))
            }
            Self::LedgerBehindJournal { run, .. } => {
                Hint::new("if it is the right ledger, run ").mention(NextCommand::Adopt(run.clone()))
            }
            Self::LedgerBehindResult { effect } => {
                Hint::new("record it with ").mention(resolve(effect, ResolveFlags::Done))
            }
            Self::AnotherRunGoesFirst => Hint::new("a tick sends this one in its turn"),
            Self::OlderRunUnsettled { older_name, .. } => Hint::new("fix that cause, then run ")
                .mention(resume())
                .text(". Or answer the doubt yourself: ")
                .command(NextCommand::Show(older_name.clone())),
            Self::CommandStillRunning { .. } => {
                Hint::new("wait for it or end it, then run ").mention(resume())
            }
            Self::NotSent { cause, .. } => Hint::new(&cause.hint).text("\n  to resume: ").command(resume()),
            Self::Unsettled { cause, .. } => Hint::new(&cause.hint)
                .text(". The next run settles it by itself, and cannot send it twice:")
                .choice(resume()),
            Self::InDoubt(doubt) => {
                let look = doubt.where_to_look.as_deref().unwrap_or(DESTINATION_AS_IT_WAS);
                let hint = Hint::new(look).text(", then run one of:");
                let hint = if doubt.is_address_needed {
                    let done = resolve(&doubt.effect, ResolveFlags::DoneAtSomeUrl);
                    hint.choice_for(done, "a later step needs its address")
                } else {
                    hint.choice(resolve(&doubt.effect, ResolveFlags::Done))
                };
                hint.choice(resolve(&doubt.effect, ResolveFlags::NotDone))
            }
            Self::Unrecorded { effect, outcome, is_repeat, cause } => Hint::new(cause.hint())
                .text(": ")
                .mention(resume())
                .text(". If it is still in doubt:")
                .choice(resolve(effect, flags_to_record(outcome, *is_repeat))),
            // A repair would start from the same files.
            Self::RefusedByDestination { cause, .. } if cause.code == Code::Stale => Hint::new(&cause.hint),
            Self::Unwritten { .. } | Self::ItemStopped { .. } => {
                Hint::new("the next slot is offered an `unseen` item again, at most three times. To try now, run one of:")
                    .choice_for(repair(RepairMode::ByModel), "the model writes what is not yet sent")
                    .choice_for(repair(RepairMode::FromFolder), "your own text")
            }
            Self::NotPushed { .. } => {
                Hint::new("fix what stopped that step, then run ").mention(repair(RepairMode::Keep))
            }
            Self::RefusedByDestination { cause, .. } => Hint::new(&cause.hint)
                .text(", then run one of:")
                .choice_for(repair(RepairMode::WithNote), "to have it written again")
                .choice_for(repair(RepairMode::Keep), "to try the same content again"),
            Self::UnexpectedUrl { effect, .. } => {
                Hint::new("it will not be sent again. If it is in the right place, give its address:")
                    .choice(resolve(effect, ResolveFlags::DoneAtSomeUrl))
            }
            Self::MissingUrl { source, .. } => Hint::new("supply one with ")
                .mention(resolve(source, ResolveFlags::DoneAtSomeUrl))
                .text(", then run it again"),
        }
    }
}

fn flags_to_record(outcome: &Outcome, is_repeat: bool) -> ResolveFlags {
    match outcome {
        Outcome::Done { url: Some(url) } => ResolveFlags::DoneAt(url.clone()),
        Outcome::Done { url: None } => ResolveFlags::Done,
        Outcome::NotSent { .. } | Outcome::Failed { .. } if !is_repeat => ResolveFlags::NotDone,
        // A repeat that had no effect says nothing of the first request.
        Outcome::NotSent { .. } | Outcome::Failed { .. } | Outcome::MaybeSent { .. } => {
            ResolveFlags::DoneOrNotDone
        }
    }
}
