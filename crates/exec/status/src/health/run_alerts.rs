//! What each state of a run means for its job.

use crate::{Observation, RunState, RunTimes, index::Index};
use chrono::{DateTime, TimeDelta, Utc};
use handoff_schemas::{Code, Problem, RunId, job::Topic, text};

use super::{Alert, AlertCause, GRACE_PERIOD, Health, JobFileState};

const WARNING_MAX: TimeDelta = TimeDelta::days(1);

/// What a job's other runs are doing.
#[derive(Clone, Copy, Default)]
struct Queue {
    has_deferred_run: bool,
    /// One is ready and late, so whichever is deferred ahead of it is holding up late work.
    has_late_run: bool,
}

impl Health<'_> {
    pub(super) fn run_alerts(&self) -> Vec<Alert> {
        let ledger_problem = self.snapshot.ledger_problem.as_ref();
        let mut alerts =
            Vec::from_iter(ledger_problem.map(|problem| Alert::of_unreadable("ledger", problem)));
        if let JobFileState::Missing { awaits_success: false, .. } = self.file {
            // Nothing more comes of a job that is gone, so only a doubt still matters.
            let doubts =
                self.snapshot.runs.iter().filter(|(_, observation)| observation.state == RunState::InDoubt);
            alerts.extend(
                doubts.filter_map(|(run, observation)| self.run_alert(*run, observation, Queue::default())),
            );
            return alerts;
        }
        let has_deferred_run =
            self.snapshot.has(|state| matches!(state, RunState::Deferred(_) | RunState::Settling(_)));
        let has_late_run = self
            .snapshot
            .runs
            .values()
            .any(|observation| observation.state == RunState::Ready && self.is_late(observation));
        let queue = Queue { has_deferred_run, has_late_run };
        for (run, observation) in &self.snapshot.runs {
            alerts
                .extend(self.run_alert(*run, observation, queue).map(|one| Alert { run: Some(*run), ..one }));
        }
        if let Some((run, stop)) = &self.index.pruned().last_stop
            && !has_later_success(self.index, *run, Some(stop.at), self.now)
        {
            alerts.push(Alert::of_stop(*run, &stop.problem));
        }
        alerts
    }

    fn run_alert(&self, run: RunId, observation: &Observation, queue: Queue) -> Option<Alert> {
        let problem = observation.line.error.as_ref();
        let about = |topic, cause: AlertCause, headline| {
            let mut alert = Alert::of(topic, cause, headline, problem?);
            if let Some(title) = &observation.title {
                alert.message = format!("{}: {}", text::quote(title), alert.message);
            }
            Some(Alert { run: Some(run), teaser: observation.teaser.clone(), ..alert })
        };
        let ready_since =
            observation.times.as_ref().and_then(|times| self.ready_since(times, observation.state));
        let is_late = self.is_late(observation);
        match observation.state {
            RunState::InDoubt => about(Topic::InDoubt, AlertCause::InDoubt(run), "a step is in doubt"),
            RunState::Waiting
                if observation.times.as_ref().is_some_and(|times| self.now >= reminder_time(times)) =>
            {
                about(Topic::Waiting, AlertCause::Expiring(run), "a run is still waiting, and expires soon")
            }
            RunState::Waiting => {
                about(Topic::Waiting, AlertCause::Waiting(run), "a run is waiting for review")
            }
            // A missing secret will not fix itself.
            RunState::Deferred(code) | RunState::Settling(code)
                if is_late || queue.has_late_run || code == Code::Auth =>
            {
                about(Topic::Deferred, AlertCause::Deferred(code), "a run cannot be sent")
            }
            // Behind a run that is deferred, it only waits its turn, and the alert is about that run.
            RunState::Ready if is_late && !queue.has_deferred_run => {
                let since =
                    ready_since.map(|time| format!(" since {}", text::time(time))).unwrap_or_default();
                let hint = format!("check the executor's timer, or run `executor run {}/{run}`", self.name);
                let message = format!("it has been ready{since}");
                Some(Alert::new(
                    Topic::Overdue,
                    AlertCause::ExecutorOverdue,
                    "no executor has taken up a run",
                    message,
                    &hint,
                ))
            }
            RunState::Sending => {
                let attempt = observation.times.as_ref()?.attempt?;
                let is_stuck = self.now >= attempt.times_out_at + GRACE_PERIOD;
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
                    AlertCause::Deferred(problem.code),
                    "a run cannot be sent",
                    &problem,
                ))
            }
            RunState::Deferred(_) | RunState::Settling(_) | RunState::Ready => None,
            // A broken job, or a ledger that cannot be reached, has one alert for all of the runs.
            RunState::Unknown(_)
                if self.file.usable().is_none() || self.snapshot.ledger_problem.is_some() =>
            {
                None
            }
            RunState::Unknown(_) => Some(Alert::of_unreadable("run", problem?)),
            // A later success says nothing of a ledger that has lost this slot.
            RunState::LedgerFault(_) => Some(Alert::of_stop(run, problem?)),
            RunState::Blocked(_)
            | RunState::Unfinished
            | RunState::Failed(_)
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent => {
                let stopped_at = match (observation.state, observation.recorded_at) {
                    // The run that overtook it may have succeeded in the same second.
                    (RunState::Unfinished, Some(at)) => Some(at + TimeDelta::seconds(1)),
                    // No result is written into a folder that cannot be opened.
                    (_, None) if observation.times.is_none() => Some(run.slot.time()),
                    (_, recorded_at) => recorded_at,
                };
                (!has_later_success(self.index, run, stopped_at, self.now))
                    .then_some(Alert::of_stop(run, problem?))
            }
            RunState::Replaced if let Some(step) = &observation.left_by_other_plan => {
                let message =
                    format!("another plan for this slot had begun, and its step `{step}` is not done");
                let hint =
                    format!("restore that plan's folder, or run `planner repair {}/{run} --keep`", self.name);
                let is_repaired = run.next().is_some_and(|next| self.index.entry(next).is_some());
                let is_over =
                    is_repaired || has_later_success(self.index, run, Some(run.slot.time()), self.now);
                (!is_over).then(|| Alert::of_stop(run, &Problem::new(Code::Unfinished, message, hint)))
            }
            RunState::Paused | RunState::Published | RunState::Skipped => None,
            // A newer slot, a rejection and a repair are nobody's failure.
            RunState::Overtaken | RunState::Rejected | RunState::Replaced => None,
        }
    }

    fn is_late(&self, observation: &Observation) -> bool {
        let ready_since =
            observation.times.as_ref().and_then(|times| self.ready_since(times, observation.state));
        ready_since.is_none_or(|since| self.now >= since + GRACE_PERIOD)
    }

    /// Since when the run could have gone. `None` if it was sealed by a clock that was far ahead.
    fn ready_since(&self, times: &RunTimes, state: RunState) -> Option<DateTime<Utc>> {
        let slot = Some(times.id.run.slot.time()).filter(|slot| *slot <= self.now);
        let sealed = Some(times.created_at).filter(|time| self.is_plausible(*time)).max(slot)?;
        // A pause excuses the executor that has not come yet, and not a destination that is still down.
        let resumed_at = Some(self.resumed_at).filter(|_| state == RunState::Ready);
        let later = times.released_at.iter().copied().chain(resumed_at);
        later.filter(|time| self.is_plausible(*time)).chain([sealed]).max()
    }

    pub(super) fn run_deadlines(&self) -> impl Iterator<Item = DateTime<Utc>> {
        let open = self.snapshot.runs.values().filter(|observation| !observation.state.is_over());
        let of_open = open
            .filter_map(|observation| Some((observation.times.as_ref()?, observation.state)))
            .flat_map(|(times, state)| {
                let late = self
                    .ready_since(times, state)
                    .into_iter()
                    .chain(times.attempt.map(|one| one.times_out_at));
                late.map(|time| time + GRACE_PERIOD).chain([reminder_time(times), times.expires_at])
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
pub fn has_later_success(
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
        success > run
            && succeeded_at <= now
            && (succeeded_at >= stopped_at || stopped_at > now + GRACE_PERIOD)
    })
}
