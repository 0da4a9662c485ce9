//! Whether a job needs a worker.

use handoff_scheduler::{Due, folder_name};
use handoff_schemas::RunId;
use handoff_status::{
    Stamp,
    tick_state::{Fingerprint, TickState, Tracked, approvals_stamp, emergency_alert, result_stamp},
};

use crate::Host;

/// Whether a job needs a worker. It takes no lock, writes nothing and opens no run.
pub fn due(host: &dyn Host, name: &str) -> Due {
    let (job, sight, now) = (folder_name(name), Fingerprint::of(host, name), host.now());
    // With one that cannot be read there is work, and the worker says what is wrong.
    let watch = TickState::load(host, &job).unwrap_or_default();
    let approvals: Vec<_> = watch.tracked.keys().map(|run| approvals_stamp(host, &job, *run)).collect();
    let is_as_it_was = |((run, tracked), approvals): ((&RunId, &Tracked), &Option<Stamp>)| {
        let is_same = |now: Option<Stamp>, then| now.is_some() && now == then;
        is_same(*approvals, tracked.approvals) && is_same(result_stamp(host, &job, *run), tracked.result)
    };
    let is_quiet = sight.folder.is_some()
        && sight == watch.sight
        && now >= watch.looked_at
        && watch.look_at.is_some_and(|time| now < time)
        && watch.tracked.iter().zip(&approvals).all(is_as_it_was)
        && emergency_alert(host, &job).is_none();
    let verdicts = || approvals.iter().filter(|stamp| **stamp != Some(Stamp::ABSENT)).collect::<Vec<_>>();
    (!is_quiet).then(|| format!("{sight:?} {:?}", verdicts()))
}
