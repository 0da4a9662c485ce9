//! `planner check`: reads each job as `plan` would, and says what it would do.

use handoff_cli::{Terminal, print, print_json};
use handoff_data::{DataArtifact, Library};
use handoff_home::Home;
use handoff_schemas::{
    Code, Problem, Status,
    job::{Job, Review},
    text::list,
};
use serde_json::json;

pub fn check(terminal: &Terminal, named: &[String], as_json: bool) -> Status {
    let report = |name: Option<&str>, job: Result<Job, Problem>| {
        if as_json {
            print_json(&json!({ "job": name, "ok": job.is_ok(), "error": job.as_ref().err() }));
        } else if let Ok(job) = &job {
            print(&describe(job));
        }
        job.map_or_else(|problem| terminal.explain(&problem), |_| Status::Finished)
    };
    let home = match Home::open(&terminal.home) {
        Ok(home) => home,
        Err(problem) => return report(None, Err(problem)),
    };
    let names = if named.is_empty() { home.job_names() } else { named.to_vec() };
    if names.is_empty() {
        let message = format!("there are no jobs in {}", home.paths().jobs().display());
        return report(None, Err(Problem::new(Code::Usage, message, "check --home, or run `planner init`")));
    }
    let with_its_data = |job: Job| DataArtifact::open_all(&job, Library(&home)).map(drop).map(|()| job);
    let statuses = names
        .iter()
        .map(|name| report(Some(name), home.job(name).and_then(Job::plannable).and_then(with_its_data)));
    statuses.max_by_key(|status| status.exit_code()).unwrap_or(Status::Finished)
}

fn describe(job: &Job) -> String {
    let author = match job.prompt {
        Some(_) => job.models.iter().map(ToString::to_string).collect::<Vec<_>>().join(", then "),
        None => "no prompt, so no model".into(),
    };
    let review = if job.review == Review::Required { "waits for review" } else { "no review" };
    let next = job.schedule.as_ref().and_then(|schedule| schedule.next_after(chrono::Utc::now()));
    let next = next.map(|slot| format!("; next slot {}", job.zone.describe(slot))).unwrap_or_default();
    format!(
        "{}: ok. {author}; steps: {}; {review}{next}",
        job.name,
        list(job.steps.iter().map(|step| &step.id))
    )
}
