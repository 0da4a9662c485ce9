//! Holds each step against the rest of its job.

use super::{LintError, LintResult, artifacts::host, is_pointer, ordered, require};
use crate::{
    Name,
    data::planned_files,
    decision::params,
    job::{Destination, Input, Job, Param, Step, is_part_of},
    placeholder::{self, Placeholder},
    text::suggest,
};

pub(super) fn steps(job: &Job) -> LintResult {
    let parts: Vec<_> = job.data.iter().flat_map(|(name, limits)| planned_files(name, limits)).collect();
    let sendable = job.artifacts.keys().chain(job.edits.keys()).chain(parts.iter().map(|part| &part.name));
    for (index, step) in job.steps.iter().enumerate() {
        let key = |leaf: &str| format!("steps[{index}].{leaf}");
        let earlier = &job.steps[..index];
        let is_new = earlier.iter().all(|other| other.id != step.id);
        require(is_new, &key("id"), format!("two steps are called `{}`", step.id), "rename one")?;
        ordered(&key("times"), step.times())?;
        require(
            step.times().most() <= 1 || !step.params.is_empty(),
            &key("times"),
            "a repeated step needs `params`, or its instances would all be the same effect",
            "add params.NAME, or remove `times`",
        )?;
        if let Some(send) = &step.send {
            exists(&key("send"), "artifact", send, sendable.clone())?;
        }
        for name in &step.key {
            exists(&key("key"), "parameter", name, step.params.keys())?;
        }
        if let Some(name) = &step.expect.url_host {
            host(&key("expect.url_host"), name)?;
        }
        for (name, allowed) in &step.params {
            param(&key(&format!("params.{name}")), allowed, job)?;
        }
        for to in step.to.iter() {
            exists(&key("to"), "destination", to, job.destinations.keys())?;
            super::destinations::takes(job, step, to)?;
            can_fill(&format!("destinations.{to}"), job.destinations[to].placeholders(), step, earlier)?;
        }
        super::step_rules::step(job, index, step)?;
        if let Some(argv) = &step.when {
            super::destinations::command_line(&key("when"), argv)?;
            can_fill(&key("when"), placeholder::in_command_line(argv).collect(), step, earlier)?;
        }
    }
    needed_addresses(job)?;
    let instances: usize = job.steps.iter().map(|step| step.times().most()).sum();
    let cause = format!("a run may have at most {} effects", Step::INSTANCES_MAX);
    require(instances <= Step::INSTANCES_MAX, "steps", cause, "lower `times.max`")?;
    for name in job.artifacts.keys().chain(job.edits.keys()) {
        let is_sent = job.steps.iter().any(|step| step.send.as_ref() == Some(name));
        let hint = format!(r#"add send = "{name}" to a step"#);
        require(is_sent, &format!("artifacts.{name}"), "no step sends this artifact", hint)?;
    }
    for name in job.data.keys() {
        let is_sent = job.steps.iter().flat_map(|step| &step.send).any(|sent| is_part_of(sent, name));
        let hint = format!(r#"add send = "{name}.rows" to a step"#);
        require(is_sent, &format!("artifacts.{name}"), "no step sends this artifact", hint)?;
    }
    Ok(())
}

pub(super) fn exists<'a>(
    key: &str,
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a Name> + Clone,
) -> LintResult {
    let found = known.clone().any(|other| **other == *name);
    require(found, key, format!("there is no {what} `{name}`"), suggest(name, known.map(|name| &**name)))
}

/// The input that a `from` names.
pub(super) fn input_named<'j>(key: &str, from: &str, job: &'j Job) -> Result<&'j Input, LintError> {
    let name = from
        .strip_prefix("inputs.")
        .ok_or_else(|| LintError::new(key, "`from` names an input", r#"write from = "inputs.NAME""#))?;
    exists(key, "input", name, job.inputs.keys())?;
    Ok(&job.inputs[name])
}

fn param(key: &str, param: &Param, job: &Job) -> LintResult {
    match param {
        Param::Shown { from, field } => {
            input_named(key, from, job)?;
            require(
                is_pointer(field.as_deref()),
                key,
                "`field` is a JSON Pointer",
                r#"write it as "/number""#,
            )
        }
        Param::Schema(schema) => {
            // A validator ignores a keyword that it does not know, so a typo would allow any value.
            if let Some(unknown) = params::unknown_keyword(schema) {
                let hint = suggest(unknown, params::KEYWORDS.split_whitespace().chain(["from"]));
                return Err(LintError::new(format!("{key}.{unknown}"), "unknown key", hint));
            }
            params::validator(schema)
                .map(drop)
                .map_err(|cause| LintError::new(key, cause, "fix the JSON Schema"))
        }
    }
}

/// An `http` step has an address only by `result_url`. Without it, the run would fail half sent.
fn needed_addresses(job: &Job) -> LintResult {
    let in_texts = job.artifacts.iter().flat_map(|(name, artifact)| {
        let rules = job.text_rules(name);
        artifact.limits().keywords.required.iter().chain(&rules.before).chain(&rules.after)
    });
    let conditions = job.steps.iter().flat_map(|step| &step.when);
    let in_conditions = conditions.flat_map(|argv| placeholder::in_command_line(argv));
    let used = job.steps.iter().flat_map(|step| step.to.iter()).map(|to| &job.destinations[to]);
    let in_settings = in_conditions.chain(used.flat_map(Destination::placeholders));
    let needed = in_texts
        .flat_map(|text| placeholder::steps_in(text))
        .chain(in_settings.filter_map(Placeholder::step));
    for step in needed.filter_map(|id| job.step(&id)) {
        for to in step.to.iter() {
            require(
                !matches!(&job.destinations[to], Destination::Http(http) if http.result_url.is_none()),
                &format!("destinations.{to}"),
                format!("the job uses {{steps.{}.url}}, and this destination returns no address", step.id),
                r#"say where the response has it, as in result_url = "/html_url""#,
            )?;
        }
    }
    Ok(())
}

/// Whether a step has a value for each of these.
fn can_fill(key: &str, placeholders: Vec<Placeholder>, step: &Step, earlier: &[Step]) -> LintResult {
    for found in placeholders {
        match found {
            Placeholder::Param(param) => require(
                step.params.contains_key(&param),
                key,
                format!("step `{}` has no parameter for {{{param}}}", step.id),
                format!(
                    "add params.{param} to the step or, if the braces are the program's own, write {{ {param} }}"
                ),
            )?,
            Placeholder::StepUrl(id) => require(
                earlier.iter().any(|other| other.id == id && other.runs_exactly_once()),
                key,
                format!(
                    "{{steps.{id}.url}} needs a step `{id}` that runs exactly once, before `{}`",
                    step.id
                ),
                if earlier.iter().any(|other| other.id == id) {
                    "a step with `times` has no one address to pass on; leave the placeholder out"
                } else {
                    "fix the name, or reorder the steps"
                },
            )?,
        }
    }
    Ok(())
}
