//! What each state of a run means for its job.

use crate::{Observation, RunState, RunTimes, index::Index};
use chrono::{DateTime, TimeDelta, Utc};
use handoff_schemas::{Code, Problem, RunId, job::Topic, text};

use super::{Alert, Health, JobFile, PATIENCE};

const WARNING_MAX: TimeDelta = TimeDelta::days(1);

/// What a job's other runs are doing.
#[derive(Clone, Copy, Default)]
struct Queue {
    is_one_put_off: bool,
    /// One is ready and late, so whichever is put off ahead of it is holding up late work.
    is_one_kept_late: bool,
}

impl Health<'_> {
    pub(super) fn of_runs(&self) -> Vec<Alert> {
        let unseen_ledger = self.survey.unseen_ledger.as_ref();
        let mut troubles = Vec::from_iter(unseen_ledger.map(|problem| Alert::of_unseen("ledger", problem)));
        if let JobFile::Missing { awaits_success: false, .. } = self.file {
            // Nothing more comes of a job that is gone, so only a doubt still matters.
            let doubts = self.survey.runs.iter().filter(|(_, seen)| seen.state == RunState::InDoubt);
            troubles.extend(doubts.filter_map(|(run, seen)| self.of_run(*run, seen, Queue::default())));
            return troubles;
        }
        let is_one_put_off =
            self.survey.has(|state| matches!(state, RunState::Deferred(_) | RunState::Settling(_)));
        let is_one_kept_late =
            self.survey.runs.values().any(|seen| seen.state == RunState::Ready && self.is_late(seen));
        let queue = Queue { is_one_put_off, is_one_kept_late };
        for (run, seen) in &self.survey.runs {
            troubles.extend(self.of_run(*run, seen, queue).map(|one| Alert { run: Some(*run), ..one }));
        }
        if let Some((run, stop)) = &self.index.pruned().last_stop
            && !is_made_good(self.index, *run, Some(stop.at), self.now)
        {
            troubles.push(Alert::of_stop(*run, &stop.problem));
        }
        troubles
    }

    fn of_run(&self, run: RunId, seen: &Observation, queue: Queue) -> Option<Alert> {
        let problem = seen.line.error.as_ref();
        let about = |topic, cause: String, headline| {
            let mut trouble = Alert::of(topic, cause, headline, problem?);
            trouble
                .message
                .insert_str(0, &seen.title.iter().map(|title| text::quote(title) + ": ").collect::<String>());
            Some(Alert { run: Some(run), ..trouble })
        };
        let ready_since = seen.times.as_ref().and_then(|times| self.ready_since(times, seen.state));
        let is_late = self.is_late(seen);
        match seen.state {
            RunState::InDoubt => about(Topic::InDoubt, format!("in_doubt {run}"), "a step is in doubt"),
            RunState::Waiting
                if seen.times.as_ref().is_some_and(|times| self.now >= reminder_time(times)) =>
            {
                about(Topic::Waiting, format!("expiring {run}"), "a run is still waiting, and expires soon")
            }
            RunState::Waiting => {
                about(Topic::Waiting, format!("waiting {run}"), "a run is waiting for review")
            }
            // A missing secret will not mend itself.
            RunState::Deferred(code) | RunState::Settling(code)
                if is_late || queue.is_one_kept_late || code == Code::Auth =>
            {
                about(Topic::Deferred, format!("deferred {code}"), "a run cannot be sent")
            }
            // Behind a run that is put off, it only waits its turn, and that run is the one to tell of.
            RunState::Ready if is_late && !queue.is_one_put_off => {
                let since =
                    ready_since.map(|time| format!(" since {}", text::time(time))).unwrap_or_default();
                let hint = format!("check the executor's timer, or run `executor run {}/{run}`", self.name);
                let message = format!("it has been ready{since}");
                Some(Alert::new(Topic::Overdue, "executor", "no executor has taken up a run", message, &hint))
            }
            RunState::Sending => {
                let attempt = seen.times.as_ref()?.attempt?;
                let is_stuck = self.now >= attempt.times_out_at + PATIENCE;
                let message = match (is_stuck, attempt.is_retry && is_late) {
                    (true, _) => {
                        "its executor has outlasted the step's `timeout`, and may be stopped or frozen"
                    }
                    (false, true) => "it is late, and is being tried again now",
                    (false, false) => return None,
                };
                let hint = format!(
                    "if this lasts, end that executor. `executor show {}/{run}` has its attempts",
                    self.name
                );
                let problem = Problem::new(Code::Unavailable, message, hint);
                Some(Alert::of(
                    Topic::Deferred,
                    format!("deferred {}", problem.code),
                    "a run cannot be sent",
                    &problem,
                ))
            }
            RunState::Deferred(_) | RunState::Settling(_) | RunState::Ready => None,
            // A broken job, or a ledger that is away, is told once for all of the runs.
            RunState::Unknown(_) if self.file.usable().is_none() || self.survey.unseen_ledger.is_some() => {
                None
            }
            RunState::Unknown(_) => Some(Alert::of_unseen("run", problem?)),
            // A later success says nothing of a ledger that has lost this slot.
            RunState::LedgerFault(_) => Some(Alert::of_stop(run, problem?)),
            RunState::Blocked(_)
            | RunState::Unfinished
            | RunState::Failed(_)
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent => {
                let stopped_at = match (seen.state, seen.recorded_at) {
                    // The run that overtook it may have succeeded in the same second.
                    (RunState::Unfinished, Some(at)) => Some(at + TimeDelta::seconds(1)),
                    // No result is written into a folder that cannot be opened.
                    (_, None) if seen.times.is_none() => Some(run.slot.time()),
                    (_, recorded_at) => recorded_at,
                };
                (!is_made_good(self.index, run, stopped_at, self.now))
                    .then_some(Alert::of_stop(run, problem?))
            }
            RunState::Replaced if let Some(step) = &seen.left_by_other_plan => {
                let message =
                    format!("another plan for this slot had begun, and its step `{step}` is not done");
                let hint =
                    format!("restore that plan's folder, or run `planner repair {}/{run} --keep`", self.name);
                let is_repaired = run.next().is_some_and(|next| self.index.entry(next).is_some());
                let is_over = is_repaired || is_made_good(self.index, run, Some(run.slot.time()), self.now);
                (!is_over).then(|| Alert::of_stop(run, &Problem::new(Code::Unfinished, message, hint)))
            }
            RunState::Paused | RunState::Published | RunState::Skipped => None,
            // A newer slot, a reviewer's no and a repair are nobody's failure.
            RunState::Overtaken | RunState::Rejected | RunState::Replaced => None,
        }
    }

    fn is_late(&self, seen: &Observation) -> bool {
        let ready_since = seen.times.as_ref().and_then(|times| self.ready_since(times, seen.state));
        ready_since.is_none_or(|since| self.now >= since + PATIENCE)
    }

    /// Since when the run could have gone. `None` if it was sealed by a clock that was far ahead.
    fn ready_since(&self, times: &RunTimes, state: RunState) -> Option<DateTime<Utc>> {
        let slot = Some(times.id.run.slot.time()).filter(|slot| *slot <= self.now);
        let sealed = Some(times.created_at).filter(|time| self.is_believable(*time)).max(slot)?;
        // A pause excuses the executor that has not come yet, and not a destination that is still down.
        let resumed_at = Some(self.resumed_at).filter(|_| state == RunState::Ready);
        let later = times.released_at.iter().copied().chain(resumed_at);
        later.filter(|time| self.is_believable(*time)).chain([sealed]).max()
    }

    pub(super) fn run_deadlines(&self) -> impl Iterator<Item = DateTime<Utc>> {
        let open = self.survey.runs.values().filter(|seen| !seen.state.is_over());
        let of_open =
            open.filter_map(|seen| Some((seen.times.as_ref()?, seen.state))).flat_map(|(times, state)| {
                let late = self
                    .ready_since(times, state)
                    .into_iter()
                    .chain(times.attempt.map(|one| one.times_out_at));
                late.map(|time| time + PATIENCE).chain([reminder_time(times), times.expires_at])
            });
        // A slot that was sent ahead of its time overtakes the others when that time comes.
        of_open.chain(self.index.recent().iter().map(|entry| entry.id.slot.time()))
    }
}

/// When a reviewer who has not answered is reminded.
fn reminder_time(times: &RunTimes) -> DateTime<Utc> {
    times.expires_at - ((times.expires_at - times.created_at) / 4).min(WARNING_MAX)
}

/// Whether a later run has succeeded since `run` stopped. A stop that no executor has recorded yet is new.
pub fn is_made_good(
    index: &Index,
    run: RunId,
    stopped_at: Option<DateTime<Utc>>,
    now: DateTime<Utc>,
) -> bool {
    let Some(stopped_at) = stopped_at else { return false };
    let present = index.successes().iter().map(|entry| (entry.id, entry.at.unwrap_or_default()));
    let pruned = index.pruned().last_success;
    present.chain(pruned).any(|(success, written_at)| {
        if run.slot.time() > now {
            // No slot follows a mistyped year for a long time, so any success since then will do.
            return success > run || written_at > stopped_at;
        }
        // A success in a slot that is still to come, or by a clock that has since come back, proves nothing.
        let succeeded_at = written_at.max(success.slot.time());
        success > run && succeeded_at <= now && (succeeded_at >= stopped_at || stopped_at > now + PATIENCE)
    })
}
