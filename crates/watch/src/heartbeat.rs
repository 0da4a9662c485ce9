//! Pings a job's `heartbeat` as healthchecks.io expects. A ping that fails changes nothing.

use std::{path::Path, time::Duration};

use handoff_disk::RealDisk;
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Code, Status, job::Job, json, result::Line};
use handoff_store::stored_result;
use reqwest::{Method, header::CONTENT_TYPE};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Beat {
    Success,
    /// Shown in the check's log, and neither good nor bad.
    Log,
    Failure,
}

impl Beat {
    pub fn of(line: &Line) -> Self {
        match (line.status, line.error.as_ref().map(|problem| problem.code)) {
            (Status::Published | Status::Skipped, _) => Self::Success,
            (Status::Waiting | Status::Deferred, _) | (_, Some(Code::Replaced | Code::Rejected)) => Self::Log,
            _ => Self::Failure,
        }
    }
}

/// `executor run`, with a ping if that changed the run's result. Asking again must not make a job look alive.
pub fn run_and_ping(world: &RealWorld<'_>, folder: &Path, warn: &dyn Fn(&str)) -> Line {
    let stored = || {
        let result = stored_result(&RealDisk, folder).ok()??;
        Some((result.job, result.status, result.error.map(|problem| problem.code)))
    };
    let (before, line, after) = (stored(), handoff_execution::run(world, folder), stored());
    if before != after
        && let Some(job) = after.and_then(|(job, ..)| world.home.job(&job).ok())
    {
        ping(world.home, &job, Beat::of(&line), &line, warn);
    }
    line
}

pub fn ping(home: &Home, job: &Job, beat: Beat, line: &Line, warn: &dyn Fn(&str)) {
    let Some(address) = &job.heartbeat else { return };
    let send = || -> Result<(), String> {
        let mut url =
            handoff_http::parse_url(&home.secrets.value_of(address).map_err(|problem| problem.message)?)?;
        if let (Ok(mut path), false) = (url.path_segments_mut(), beat == Beat::Success) {
            path.pop_if_empty().push(if beat == Beat::Log { "log" } else { "fail" });
        }
        let request = handoff_http::request(Method::POST, url, TIMEOUT).map_err(handoff_http::describe)?;
        let request = request.header(CONTENT_TYPE, "application/json").body(json::line(line));
        let response = request.send().map_err(handoff_http::describe)?;
        let (status, said) = (response.status(), handoff_http::read_body(response, 200)?);
        // healthchecks.io answers 200 `OK (not found)` to a ping that it ignored.
        if status.is_success() && !said.starts_with(b"OK (") {
            return Ok(());
        }
        Err(format!("it answered {status}: {}", home.secrets.excerpt(&said)))
    };
    if let Err(cause) = send() {
        warn(&format!("{}: its heartbeat was not heard: {}", job.name, home.secrets.redact(&cause)));
    }
}
