//! Checks a whole run: its files against its plan, and its plan against today's job.
//!
//! The planner calls this before it seals, and the executor before it acts.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::{Faults, Inputs, body, data};
use crate::{
    Code, Name, Problem,
    data::planned_files,
    decision::{Action, Choice, Decision},
    job::{DataLimits, Job, Review},
    plan::{JOB_FILE, PLAN_FILE, Plan, TRANSCRIPT_FILE, artifact_file, input_file},
    result::Scope,
    text::{list, quote},
};

/// A run's sealed files, by their paths inside its folder.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A run that passed.
#[derive(Debug)]
pub struct Checked {
    /// The text of each artifact.
    pub bodies: IndexMap<Name, String>,
    /// Either version of the job asks for review.
    pub needs_review: bool,
    pub scope: Scope,
}

pub fn run(job: &Job, plan: &Plan, files: &Files) -> Result<Checked, Problem> {
    let violates = |faults: Faults| {
        let hint =
            format!("a sealed run is never edited; make a new one with `planner repair {}`", plan.label());
        Problem::new(Code::ViolatesPlan, faults.to_string(), hint)
    };
    let changed = |faults: Faults| {
        let message = format!("the job has changed since this run was sealed: {faults}");
        let hint = format!("put the job back, or seal it anew with `planner repair {} --keep`", plan.label());
        Problem::new(Code::JobChanged, message, hint)
    };

    let (inputs, bodies) = texts(plan, files).map_err(violates)?;
    for (name, limits) in &plan.constraints.data {
        data::artifact(name, limits, files).map_err(violates)?;
    }
    let is_same_job = files.get(JOB_FILE) == Some(&job.source);
    if !is_same_job {
        under_its_own_limits(plan, &bodies, &inputs).map_err(violates)?;
    }
    same_destinations(job, plan).map_err(changed)?;
    same_data(job, plan, files).map_err(changed)?;
    let mut scope = under_job(job, plan, &bodies, &inputs, is_same_job)
        .map_err(|faults| if is_same_job { violates(faults) } else { changed(faults) })?;
    scope.checked.insert(0, "the plan against the job's limits and destinations".into());
    if !bodies.is_empty() {
        scope.not_checked.push("whether the text is true".into());
    }
    for name in plan.constraints.data.keys() {
        scope.checked.push(format!("`{name}`: its files and inputs against its report, and `max_issues`"));
        scope.not_checked.push(format!("`{name}`: its rows were not computed again"));
    }

    let asked_then = plan.constraints.review == Review::Required
        || (!is_same_job && Review::in_file(&files[JOB_FILE]) == Review::Required);
    let needs_review = plan.decision.action == Action::Act && (asked_then || job.review == Review::Required);
    Ok(Checked { bodies, needs_review, scope })
}

/// The inputs and the artifacts, once the folder is known to hold exactly the files that the plan names.
fn texts(plan: &Plan, files: &Files) -> Result<(Inputs, IndexMap<Name, String>), Faults> {
    let shown = plan.inputs.iter().filter(|input| input.file.is_some());
    let inputs: Vec<_> = shown.map(|input| (&input.name, input_file(&input.name))).collect();
    let artifacts: Vec<_> = plan.decision.content.keys().map(|name| (name, artifact_file(name))).collect();
    let data: Vec<_> =
        plan.constraints.data.iter().flat_map(|(name, limits)| planned_files(name, limits)).collect();
    let named = inputs.iter().chain(&artifacts).map(|(_, file)| file.as_str());
    let named = named.chain(data.iter().map(|part| part.file.as_str()));
    let expected: BTreeSet<_> = named.chain([JOB_FILE, PLAN_FILE, TRANSCRIPT_FILE]).collect();
    let present: BTreeSet<_> = files.keys().map(String::as_str).collect();

    let mut faults = Faults::default();
    faults.extend(expected.difference(&present).map(|file| format!("{file} is missing")));
    faults
        .extend(present.difference(&expected).map(|file| format!("the plan names no file {}", quote(file))));
    faults.or(())?;

    let read = |named: Vec<(&Name, String)>| {
        let text = |(name, file): (&Name, String)| match String::from_utf8(files[&file].clone()) {
            Ok(text) => Ok((name.clone(), text)),
            Err(_) => Err(Faults::one(format!("{file} is not UTF-8 text"))),
        };
        named.into_iter().map(text).collect::<Result<IndexMap<_, _>, _>>()
    };
    Ok((read(inputs)?, read(artifacts)?))
}

/// The limits that a reviewer read in the plan still bind when today's job is looser.
fn under_its_own_limits(plan: &Plan, bodies: &IndexMap<Name, String>, inputs: &Inputs) -> Result<(), Faults> {
    let mut faults = Faults::default();
    for (name, content) in &plan.decision.content {
        let planned = plan.artifacts.iter().find(|artifact| artifact.name == *name);
        let limits = plan.constraints.artifacts.get(name).cloned();
        let Some(artifact) = planned.zip(limits).and_then(|(planned, limits)| planned.with_limits(limits))
        else {
            return Err(Faults::one(format!("the plan has no limits for `{name}`")));
        };
        faults.add_about(format!("`content.{name}`"), super::content(&artifact, content));
        let checked = body::text(name, &artifact, content, &bodies[name], inputs);
        faults.add_about(artifact_file(name), checked.err().unwrap_or_default());
    }
    faults.or(())
}

fn same_destinations(job: &Job, plan: &Plan) -> Result<(), Faults> {
    let mut faults = Faults::default();
    for (name, sealed) in &plan.constraints.destinations {
        if job.destinations.get(name).is_some_and(|today| today.identity() != *sealed) {
            faults.add(format!("the destination `{name}` is not the one in the plan"));
        }
    }
    faults.or(())
}

/// Today's job may allow another number of issues, but must ask for the same data.
fn same_data(job: &Job, plan: &Plan, files: &Files) -> Result<(), Faults> {
    for (name, sealed) in &plan.constraints.data {
        match job.data.get(name) {
            Some(today) if today == sealed => {}
            Some(today) if *sealed == (DataLimits { max_issues: sealed.max_issues, ..today.clone() }) => {
                data::artifact(name, today, files)?;
            }
            _ => return Err(Faults::one(format!("the data artifact `{name}` is not the one in the plan"))),
        }
    }
    Ok(())
}

fn under_job(
    job: &Job,
    plan: &Plan,
    bodies: &IndexMap<Name, String>,
    inputs: &Inputs,
    is_same_job: bool,
) -> Result<Scope, Faults> {
    let decision = match plan.decision.action {
        Action::Act => Choice::from(plan.decision.clone()).resolve(job, inputs)?,
        // A skip has no effect, and an empty input may cause one whatever `actions` says.
        Action::Skip => Decision::without_effect(Action::Skip, plan.decision.reason.clone()),
        Action::GiveUp => return Err(Faults::one("a plan that gives up is never sealed")),
    };
    let rebuilt = Plan::new(job, plan.run, plan.created_at, plan.inputs.clone(), decision);
    // The order of a job's tables means nothing.
    let same_artifacts = rebuilt.artifacts.len() == plan.artifacts.len()
        && rebuilt.artifacts.iter().all(|artifact| plan.artifacts.contains(artifact));
    let layers = [
        ("decision", rebuilt.decision == plan.decision),
        ("artifacts", same_artifacts),
        ("result", rebuilt.result == plan.result),
        ("constraints.destinations", rebuilt.constraints.destinations == plan.constraints.destinations),
        ("constraints", !is_same_job || rebuilt.constraints == plan.constraints),
    ];
    let differing: Vec<_> = layers.iter().filter(|(_, same)| !same).map(|(layer, _)| layer).collect();
    if !differing.is_empty() {
        return Err(Faults::one(format!("the job does not give this plan's {}", list(differing))));
    }

    let (mut faults, mut scope) = (Faults::default(), Scope::default());
    for (name, text) in bodies {
        match body::artifact(job, &plan.decision, name, text, inputs) {
            Ok(Scope { checked, not_checked }) => {
                scope.checked.extend(checked);
                scope.not_checked.extend(not_checked);
            }
            Err(found) => faults.add_about(artifact_file(name), found),
        }
    }
    faults.or(scope)
}
