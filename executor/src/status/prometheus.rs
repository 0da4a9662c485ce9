//! `executor status --prometheus`, in the text format that node_exporter collects.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_cli::print;
use handoff_schemas::{Problem, job::Topic};
use handoff_status::{JobState, JobStatus};
use handoff_sys::disk::RealDisk;

type Reading = fn(&JobStatus) -> Option<u64>;

const METRICS: [(&str, &str, Reading); 8] = [
    ("job_healthy", "0 if the job is overdue, unknown, failing or in doubt.", |job| {
        Some(job.state.is_healthy().into())
    }),
    ("runs_waiting", "Runs that wait for review.", |job| Some(runs(job, Topic::Waiting))),
    ("runs_in_doubt", "Runs with a step in doubt.", |job| Some(runs(job, Topic::InDoubt))),
    ("last_run_timestamp_seconds", "The slot of the newest run.", |job| seconds(job.last_run?.slot.time())),
    ("last_published_timestamp_seconds", "The newest slot that was published.", |job| {
        seconds(job.last_published_slot?)
    }),
    ("next_slot_timestamp_seconds", "The next slot.", |job| seconds(job.next_slot?)),
    ("missed_slots_total", "Slots that passed with no planner.", |job| Some(job.missed_slots)),
    ("tokens_total", "Tokens spent, failed attempts included.", |job| Some(job.tokens.total)),
];

fn metrics(jobs: &[JobStatus]) -> String {
    let heading = |name: &str, help: &str| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# HELP handoff_{name} {help}\n# TYPE handoff_{name} {kind}\n")
    };
    let mut text = heading("job_state", "1 for the state that the job is in.");
    for (job, state) in jobs.iter().flat_map(|job| JobState::ALL.map(|state| (job, state))) {
        text += &format!(
            "handoff_job_state{{{},state=\"{state}\"}} {}\n",
            label(job),
            u8::from(job.state == state)
        );
    }
    for (name, help, reading) in METRICS {
        text += &heading(name, help);
        text.extend(
            jobs.iter()
                .filter_map(|job| Some(format!("handoff_{name}{{{}}} {}\n", label(job), reading(job)?))),
        );
    }
    text
}

/// Replaces `file` with the metrics, or prints them if there is none.
pub fn output(jobs: &[JobStatus], file: Option<&Path>) -> Result<(), Problem> {
    let Some(file) = file else {
        print(metrics(jobs).trim_end());
        return Ok(());
    };
    handoff_store::state::replace(&RealDisk, &Path::new(".").join(file), metrics(jobs).as_bytes())
}

/// Prometheus keeps the label `job` for whatever it scraped.
fn label(job: &JobStatus) -> String {
    format!("name=\"{}\"", handoff_scheduler::folder_name(&job.job))
}

fn runs(job: &JobStatus, topic: Topic) -> u64 {
    job.alerts.iter().filter(|alert| alert.topic == topic).count() as u64
}

fn seconds(time: DateTime<Utc>) -> Option<u64> {
    time.timestamp().try_into().ok()
}
