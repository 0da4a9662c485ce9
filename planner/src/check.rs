//! `planner check`: reads each job as `plan` would, and says what it would do.

use handoff_cli::{Terminal, print, print_json};
use handoff_data::{DataArtifact, Library};
use handoff_home::Home;
use handoff_schemas::{
    Code, Problem, Status,
    job::{Job, ReviewPolicy},
    text::list,
};
use serde_json::json;

use crate::warnings::warnings;

pub fn check(terminal: &Terminal, named: &[String], as_json: bool) -> Status {
    let home = match Home::open(&terminal.home) {
        Ok(home) => home,
        Err(problem) => return report(terminal, None, Err(problem), as_json),
    };
    let names = if named.is_empty() { home.job_names() } else { named.to_vec() };
    if names.is_empty() {
        let message = format!("there are no jobs in {}", home.paths().jobs().display());
        let problem = Problem::new(Code::Usage, message, "check --home, or run `planner init`");
        return report(terminal, None, Err(problem), as_json);
    }
    let mut worst = Status::Finished;
    for name in &names {
        let status = report(terminal, Some(name), read_job(&home, name), as_json);
        if status.exit_code() >= worst.exit_code() {
            worst = status;
        }
    }
    worst
}

fn read_job(home: &Home, name: &str) -> Result<Job, Problem> {
    let job = home.job(name)?.plannable()?;
    DataArtifact::open_all(&job, Library(home))?;
    Ok(job)
}

fn report(terminal: &Terminal, name: Option<&str>, job: Result<Job, Problem>, as_json: bool) -> Status {
    if as_json {
        let mut line = json!({ "job": name, "ok": job.is_ok(), "error": job.as_ref().err() });
        if let Some(warnings) = job.as_ref().map(warnings).ok().filter(|warnings| !warnings.is_empty()) {
            line["warnings"] = warnings.into();
        }
        print_json(&line);
    } else if let Ok(job) = &job {
        print(&describe(job));
        warnings(job).iter().for_each(|warning| tracing::warn!("{}: {warning}", job.name));
        if handoff_planning::lacks_prompt(job) {
            tracing::info!(
                "note: `{}` needs a `prompt` for `planner plan`. Without one, use `planner seal`",
                job.name
            );
        }
    }
    match job {
        Ok(_) => Status::Finished,
        Err(problem) => terminal.explain(&problem),
    }
}

fn describe(job: &Job) -> String {
    let author = match job.prompt {
        Some(_) => job.models.iter().map(ToString::to_string).collect::<Vec<_>>().join(", then "),
        None => "no prompt, so no model".into(),
    };
    let review = match job.review_policy {
        ReviewPolicy::None => "no review",
        ReviewPolicy::IfFlagged => "waits for review if flagged",
        _ => "waits for review",
    };
    let judge = job.judge.as_ref().map(|judge| format!("; judge: {}", judge.model)).unwrap_or_default();
    let next = job.schedule.as_ref().and_then(|schedule| schedule.next_after(chrono::Utc::now()));
    let next = next.map(|slot| format!("; next slot {}", job.zone.describe(slot))).unwrap_or_default();
    format!(
        "{}: ok. {author}{judge}; steps: {}; {review}{next}",
        job.name,
        list(job.steps.iter().map(|step| &step.id))
    )
}
