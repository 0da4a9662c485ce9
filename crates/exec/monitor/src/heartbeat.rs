//! Pings a job's `heartbeat` as healthchecks.io expects. A ping that fails changes nothing.

use std::{path::Path, time::Duration};

use handoff_home::Home;
use handoff_schemas::{Name, Problem, job::Job, json, result::Line};
use handoff_status::{RunState, index::Index, status_with, tick_state::file};
use handoff_store::{state, stored_result};
use reqwest::{Method, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};

use crate::Host;

const TIMEOUT: Duration = Duration::from_secs(10);
const SHOWN_FILE: &str = ".heartbeat.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beat {
    Success,
    /// Shown in the check's log, and neither good nor bad.
    Log,
    Failure,
}

impl Beat {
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

/// `executor run`, with a ping if that changed the run's result. Asking again must not make a job look alive.
pub fn run_and_ping(host: &dyn Host, folder: &Path, warn: &dyn Fn(&str)) -> Line {
    let stored = || {
        // The run itself reports a result that cannot be read.
        let result = stored_result(host.disk(), folder).ok()??;
        Some((RunState::recorded(&result), result.job))
    };
    let before = stored();
    let line = handoff_execution::run(host, folder);
    let after = stored();
    if before == after {
        return line;
    }
    let job = after.and_then(|(_, job)| host.job(&job).ok());
    if let Some(job) = job.filter(|job| job.heartbeat.is_some()) {
        let mut beat = Beat::of(handoff_status::observe(host, folder).state);
        if beat == Beat::Success && !is_healthy(host, &job) {
            beat = Beat::Failure;
        }
        ping(host, &job, beat, &line, warn);
    }
    line
}

fn is_healthy(host: &dyn Host, job: &Job) -> bool {
    let mut index = Index::load(host, &job.name);
    let status = status_with(host, &job.name, &mut index);
    // For a home with no ticks. Without it, the next run is only slower.
    let _ = index.save(host, &job.name);
    status.state.is_healthy()
}

/// What a heartbeat shows, by the last success or failure that any process on this host sent it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shown {
    Up,
    Down,
    /// A ping that would change it may or may not have been heard.
    Unsure,
}

impl Shown {
    pub fn read(host: &dyn Host, job: &Name) -> Self {
        let noted = state::load(host.disk(), &file(host, job, SHOWN_FILE));
        noted.map_or(Self::Unsure, |shown| shown.unwrap_or(Self::Up))
    }

    pub fn note(self, host: &dyn Host, job: &Name) -> Result<(), Problem> {
        state::save(host.disk(), &file(host, job, SHOWN_FILE), &self)
    }
}

/// Returns whether the ping was heard.
pub(crate) fn ping(host: &dyn Host, job: &Job, beat: Beat, line: &Line, warn: &dyn Fn(&str)) -> bool {
    if job.heartbeat.is_none() {
        return true;
    }
    let shows = match beat {
        Beat::Success => Some(Shown::Up),
        Beat::Failure => Some(Shown::Down),
        Beat::Log => None,
    };
    let change = shows.filter(|shows| *shows != Shown::read(host, &job.name));
    // A disk that takes no note is no reason to keep silent, and the tick tells of that disk.
    let note = |shown: Shown| drop(shown.note(host, &job.name));
    if change.is_some() {
        note(Shown::Unsure);
    }
    if let Err(cause) = host.ping(job, beat, line) {
        warn(&format!("{}: its heartbeat was not heard: {cause}", job.name));
        // A note that was restored may say `Down` of a heartbeat that is up, so this one is tried again too.
        if beat == Beat::Failure && change.is_none() {
            note(Shown::Unsure);
        }
        return false;
    }
    change.into_iter().for_each(note);
    true
}

pub(crate) fn send(home: &Home, job: &Job, beat: Beat, line: &Line) -> Result<(), String> {
    let Some(address) = &job.heartbeat else { return Ok(()) };
    let mut url =
        handoff_sys::http::parse_url(&home.secrets.value_of(address).map_err(|problem| problem.message)?)?;
    if let (Ok(mut path), false) = (url.path_segments_mut(), beat == Beat::Success) {
        path.pop_if_empty().push(if beat == Beat::Log { "log" } else { "fail" });
    }
    let request =
        handoff_sys::http::request(Method::POST, url, TIMEOUT).map_err(handoff_sys::http::describe)?;
    let request = request.header(CONTENT_TYPE, "application/json").body(json::line(line));
    let response = request.send().map_err(handoff_sys::http::describe)?;
    let status = response.status();
    let said = handoff_sys::http::read_body(response, 200)?;
    // healthchecks.io answers 200 `OK (not found)` to a ping that it ignored.
    if status.is_success() && !said.starts_with(b"OK (") {
        return Ok(());
    }
    Err(format!("it answered {status}: {}", home.secrets.excerpt(&said)))
}
