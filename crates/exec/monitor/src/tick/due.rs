//! Whether a job needs a worker. It takes no lock, writes nothing and opens no run.

use handoff_scheduler::{Due, folder_name};
use handoff_schemas::RunId;
use handoff_status::{
    JobWorld, Stamp,
    tick_state::{Fingerprint, TickState, TrackedRun, approvals_stamp, emergency_alert, result_stamp},
};

pub fn due(world: &dyn JobWorld, name: &str) -> Due {
    let job = folder_name(name);
    let fingerprint = Fingerprint::of(world, name);
    let now = world.now();
    // If it cannot be read, the job is due, and its worker reports the error.
    let state = TickState::load(world, &job).unwrap_or_default();
    let approvals: Vec<_> = state.tracked.keys().map(|run| approvals_stamp(world, &job, *run)).collect();
    let is_unchanged = |((run, tracked), approvals): ((&RunId, &TrackedRun), &Option<Stamp>)| {
        let is_same = |now: Option<Stamp>, then| now.is_some() && now == then;
        is_same(*approvals, tracked.approvals) && is_same(result_stamp(world, &job, *run), tracked.result)
    };
    let is_idle = fingerprint.folder.is_some()
        && fingerprint == state.fingerprint
        && now >= state.last_tick_at
        && state.next_tick_at.is_some_and(|time| now < time)
        && state.tracked.iter().zip(&approvals).all(is_unchanged)
        && emergency_alert(world, &job).is_none();
    if is_idle {
        return None;
    }
    let verdicts: Vec<_> = approvals.iter().filter(|stamp| **stamp != Some(Stamp::ABSENT)).collect();
    Some(format!("{fingerprint:?} {verdicts:?}"))
}
