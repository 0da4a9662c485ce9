//! Turns a job's alerts into notifications, and into output for cron to mail.
//!
//! Alerts about a lasting condition are made in `handoff_status::health`. Those about one event, such as a run
//! that was published or has failed, are made here.

use handoff_scheduler::ScheduleState;
use handoff_schemas::{Problem, RunId, job::Topic, result::Line};
use handoff_status::{
    Alert, AlertCause, JobState, Observation, RunState,
    health::{GRACE_PERIOD, JobSnapshot},
    tick_state::{EmergencyNote, TickState, notifications::Notifications},
};

use super::{JobTick, pings::ping, save_unfinished};
use crate::{
    heartbeat::{HeartbeatState, Ping},
    notifier::Notifier,
};

/// Passes on a failure that left no run. A slot that was given up is reported even if the next one worked.
pub(super) fn report_planning_failure(tick: &JobTick<'_>, state: &mut TickState) -> Result<(), Problem> {
    let schedule_state = ScheduleState::load(tick.world.disk(), &tick.world.runs(), tick.name)?;
    let Some(failure) = schedule_state.failure else { return Ok(()) };
    let is_final = failure.retry_at.is_none();
    let this_failure = Some((failure.slot, failure.attempt, is_final));
    if state.reported_failure == this_failure {
        return Ok(());
    }
    state.reported_failure = this_failure;
    let kind = if failure.is_over { Ping::Log } else { Ping::Failure };
    ping(tick, kind, &Line::stopped(None, failure.to_problem(tick.name)));
    if is_final {
        state.notifications.raise(&Alert::of_planning(tick.name, &failure), &tick.audience());
    }
    Ok(())
}

/// Makes sure that a recovery follows the alarm of a tick that could not save its state.
pub(super) fn end_emergency(
    tick: &JobTick<'_>,
    notifications: &mut Notifications,
    note: EmergencyNote,
) -> Result<(), Problem> {
    if tick.audience().wants(Topic::Failed) {
        notifications.note_sent(note.headline);
    }
    if tick.contact.is_none_or(|job| job.heartbeat.is_none()) {
        return Ok(());
    }
    // On a full disk, its failure ping could not be noted.
    HeartbeatState::Unsure.save(tick.world, tick.name)
}

/// Raised at once. By the end of the tick, a later run may have succeeded and made the job healthy.
pub(super) fn emit_run_ending(
    tick: &JobTick<'_>,
    notifications: &mut Notifications,
    run: RunId,
    observation: &Observation,
) {
    let Observation { state, line, .. } = observation;
    if *state == RunState::Published {
        notifications.raise(&Alert::of_publishing(run, line.url.as_deref()), &tick.audience());
    } else if state.is_failure()
        && let Some(problem) = &line.error
    {
        notifications.raise(&Alert::of_stop(run, problem), &tick.audience());
    }
}

/// Queues a notification for each new alert, and a recovery once all have ended. Returns the alerts that count.
pub(super) fn emit_alerts(
    tick: &JobTick<'_>,
    state: &mut TickState,
    alerts: &[Alert],
    snapshot: &JobSnapshot,
) -> Vec<Alert> {
    let now = tick.world.now();
    let is_unknown = |alert: &Alert| alert.state == JobState::Unknown;
    let since = state.unknown_since.unwrap_or(now);
    state.unknown_since = alerts.iter().any(is_unknown).then_some(since);
    // A database that restarts cannot be read for a moment, and that must wake nobody.
    let is_passing = state.unknown_since.is_some() && now < since + GRACE_PERIOD;
    let emitted: Vec<_> = alerts.iter().filter(|alert| !(is_passing && is_unknown(alert))).cloned().collect();

    for alert in &emitted {
        let is_new = state.notifications.raise(alert, &tick.audience());
        if is_new {
            print_alert(tick, alert);
        }
    }
    // While the ledger cannot be read, a doubt in it raises no alert, and yet has not ended.
    if state.unknown_since.is_none() {
        let is_deferred = snapshot.has_deferred_work();
        if tick.file.usable().is_some() {
            state.notifications.forget_ended(&emitted, is_deferred);
        }
        state.notifications.queue_recovery(&emitted, is_deferred, &tick.audience());
    }
    emitted
}

/// Prints a new alert, unless it has had its line from a run or from the planner's tick.
fn print_alert(tick: &JobTick<'_>, alert: &Alert) {
    let Alert { cause, topic, headline, message, hint, .. } = alert;
    if *cause == AlertCause::JobFile && tick.file.usable().is_none() {
        tick.reporter.line(&alert.line());
        tick.reporter.mark_failed();
    } else if matches!(topic, Topic::Overdue | Topic::Deferred)
        || matches!(cause, AlertCause::DeadInput(_) | AlertCause::GivenUp(_))
    {
        tracing::warn!("{}: {headline}: {message}\n\nhint: {hint}", tick.name);
        tick.reporter.mark_failed();
    }
}

/// Sends what waits in the outbox, unless the last try failed too recently.
pub(super) fn deliver_notifications(tick: &JobTick<'_>, state: &mut TickState) -> Result<(), Problem> {
    let audience = tick.audience();
    let outbox = &mut state.notifications.outbox;
    outbox.summarise(&audience);
    if outbox.waiting.is_empty() {
        outbox.retry_at = None;
        outbox.undelivered = None;
        return Ok(());
    }
    let Some(notifier) = Notifier::of(tick.world, &audience, tick.contact) else {
        // With a job that can be read, this means that the operator has removed `notify`.
        if tick.contact.is_some() {
            outbox.waiting.clear();
            outbox.undelivered = None;
        }
        outbox.retry_at = None;
        return Ok(());
    };
    if outbox.retry_at.is_some_and(|time| audience.now < time) {
        return Ok(());
    }
    let was_failing = outbox.undelivered.is_some();
    // Save before sending, so that after a crash the same notifications go with the same keys.
    save_unfinished(tick, state)?;
    notifier.deliver(&mut state.notifications.outbox);
    if !was_failing && let Some(problem) = &state.notifications.outbox.undelivered {
        tracing::warn!("error[{}]: {problem}\n\nhint: {}", problem.code, problem.hint);
        tick.reporter.mark_failed();
    }
    Ok(())
}
