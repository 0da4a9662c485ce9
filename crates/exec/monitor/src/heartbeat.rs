//! Pings a job's `heartbeat` as healthchecks.io expects. A ping that fails changes nothing about a run.

use std::time::Duration;

use handoff_home::Home;
use handoff_schemas::{Name, Problem, job::Job, json, result::Line};
use handoff_status::RunState;
use handoff_store::state;
use handoff_sys::http;
use reqwest::{Method, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};

use crate::MonitorWorld;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ping {
    Success,
    /// HeartbeatState in the check's log, and neither good nor bad.
    Log,
    Failure,
}

impl Ping {
    /// For a run that has just come to this state. A success counts only if its job is healthy.
    pub(crate) fn of(state: RunState) -> Self {
        match state {
            RunState::Published | RunState::Skipped => Self::Success,
            RunState::Ready
            | RunState::Sending
            | RunState::Waiting
            | RunState::Paused
            | RunState::Deferred(_)
            | RunState::Settling(_)
            | RunState::Unknown(_)
            | RunState::Overtaken
            | RunState::Rejected
            | RunState::Replaced => Self::Log,
            RunState::InDoubt
            | RunState::Blocked(_)
            | RunState::LedgerFault(_)
            | RunState::Unfinished
            | RunState::Failed(_)
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent => Self::Failure,
        }
    }
}

/// What the monitoring service shows, by the last success or failure that any process on this host sent it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HeartbeatState {
    Up,
    Down,
    /// A ping that would change it may or may not have arrived.
    Unsure,
}

impl HeartbeatState {
    pub fn load(world: &dyn MonitorWorld, job: &Name) -> Self {
        let stored = state::load(world.disk(), &world.ledger_folder().job(job).heartbeat_file());
        stored.map_or(Self::Unsure, |state| state.unwrap_or(Self::Up))
    }

    pub fn save(self, world: &dyn MonitorWorld, job: &Name) -> Result<(), Problem> {
        state::save(world.disk(), &world.ledger_folder().job(job).heartbeat_file(), &self)
    }
}

/// Returns whether the ping arrived. For a job with no heartbeat, it counts as having arrived.
pub(crate) fn ping(world: &dyn MonitorWorld, job: &Job, kind: Ping, line: &Line) -> bool {
    if job.heartbeat.is_none() {
        return true;
    }
    let wanted = match kind {
        Ping::Success => Some(HeartbeatState::Up),
        Ping::Failure => Some(HeartbeatState::Down),
        Ping::Log => None,
    };
    let change = wanted.filter(|wanted| *wanted != HeartbeatState::load(world, &job.name));
    let save = |state: HeartbeatState| {
        // A full disk must not stop the ping, and the tick raises its own alert about that disk.
        let _ = state.save(world, &job.name);
    };
    if change.is_some() {
        save(HeartbeatState::Unsure);
    }
    if let Err(cause) = world.ping(job, kind, line) {
        tracing::warn!("{}: its heartbeat ping failed: {cause}", job.name);
        // After a restore, the file may say `Down` while the service shows up. So this ping is retried too.
        if kind == Ping::Failure && change.is_none() {
            save(HeartbeatState::Unsure);
        }
        return false;
    }
    if let Some(state) = change {
        save(state);
    }
    true
}

pub(crate) fn send_ping(home: &Home, job: &Job, kind: Ping, line: &Line) -> Result<(), String> {
    let Some(address) = &job.heartbeat else { return Ok(()) };
    let address = home.secrets.value_of(address).map_err(|problem| problem.message)?;
    let mut url = http::parse_url(&address)?;
    if kind != Ping::Success
        && let Ok(mut path) = url.path_segments_mut()
    {
        path.pop_if_empty().push(if kind == Ping::Log { "log" } else { "fail" });
    }
    let request = http::request(Method::POST, url, TIMEOUT).map_err(http::describe)?;
    let request = request.header(CONTENT_TYPE, "application/json").body(json::line(line));
    let response = request.send().map_err(http::describe)?;
    let status = response.status();
    let body = http::read_body(response, 200)?;
    // healthchecks.io answers 200 `OK (not found)` to a ping that it ignored.
    if status.is_success() && !body.starts_with(b"OK (") {
        return Ok(());
    }
    Err(format!("it answered {status}: {}", home.secrets.excerpt(&body)))
}
