//! `planner check`: reads each job as `plan` would, and says what it would do.

use handoff_cli::{Terminal, print, print_json};
use handoff_data::{DataArtifact, Library};
use handoff_home::Home;
use handoff_schemas::{
    Code, Name, Problem, Status,
    job::{Job, Model, Outline, Param, ReviewPolicy, Sources, Step},
    placeholder::{self, Placeholder},
    text::list,
};
use serde_json::json;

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

/// Where a job does less than its author may think.
fn warnings(job: &Job) -> Vec<String> {
    let is_embedded =
        job.prompt.is_some() && job.models.iter().any(|model| matches!(model, Model::Embedded(_)));
    let mut warnings: Vec<_> = job.steps.iter().flat_map(|step| placeholders_in_json(job, step)).collect();
    for (name, artifact) in &job.artifacts {
        let rules = job.text_rules(name);
        if rules.sources == Sources::Cited && job.judge.is_none() {
            warnings.push(format!(
                "`{name}` is cited and the job has no [judge], so a sentence with no literal passes whatever it says"
            ));
        }
        if rules.has_sources()
            && is_embedded
            && matches!(&artifact.limits().outline, Outline::Fixed(all) if all.len() > 1)
        {
            warnings.push(format!(
                "the embedded model does not sort passages, so it leaves out the headings of `{name}`"
            ));
        }
    }
    warnings
}

/// The value `x","priority":"P1` would add a field to `{"summary":"{summary}"}`.
fn placeholders_in_json(job: &Job, step: &Step) -> Vec<String> {
    let command_lines = step.to.iter().flat_map(|to| job.destinations[to].command_lines()).chain(&step.when);
    let json_words = command_lines
        .flat_map(|argv| argv.iter())
        .filter(|word| ["\":", "[\""].iter().any(|mark| word.contains(mark)));
    let is_a_number = |param: &Param| matches!(param, Param::Schema(schema) if schema.get("type").is_some_and(|it| it == "integer" || it == "number"));
    let open = step.params.iter().filter(|(_, param)| param.listed().is_none() && !is_a_number(param));
    let is_in_json = |name: &&Name| {
        json_words.clone().any(|word| {
            placeholder::find(word).any(|(_, found)| found == Placeholder::Param((*name).clone()))
        })
    };
    let warning = |name| {
        format!(
            "step `{}` puts {{{name}}} inside JSON, where its value could add a field. Write {{{name}:json}} with no quotes, or use kind = \"http\"",
            step.id
        )
    };
    open.map(|(name, _)| name).filter(is_in_json).map(warning).collect()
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
