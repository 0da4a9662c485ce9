//! Checks a whole run: its files against its plan, and its plan against the current job file.
//!
//! The planner calls this before it seals, and the executor before it acts.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::{Fault, Faults, Inputs, Rule, body, data, frame};
use crate::{
    Code, Name, Problem,
    data::planned_files,
    decision::{Action, Choice, Decision},
    job::{DataLimits, Job, ReviewPolicy},
    plan::{JOB_FILE, PLAN_FILE, Plan, StoredPlan, TRANSCRIPT_FILE, artifact_file, input_file, sources_file},
    result::Scope,
    sources::{Passages, SourcedText, SourcesFile},
    text::{list, quote},
};

/// A run's sealed files, by their paths inside its folder.
pub type Files = BTreeMap<String, Vec<u8>>;

/// A run that passed.
#[derive(Debug)]
#[non_exhaustive]
pub struct CheckedRun {
    /// The text of each artifact.
    pub bodies: IndexMap<Name, String>,
    /// For each text that has sources, its blocks and flags as they were found again.
    pub sources: IndexMap<Name, SourcesFile>,
    /// It has a flag, or either version of the job asks for review.
    pub needs_review: bool,
    pub scope: Scope,
}

impl CheckedRun {
    /// Each flag, after the name of its file.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.sources.values().flat_map(SourcesFile::named_flags)
    }
}

/// A [`CheckedRun`] without its sources.
#[derive(Debug)]
pub struct Checked {
    pub bodies: IndexMap<Name, String>,
    pub needs_review: bool,
    pub scope: Scope,
}

/// Why a run does not pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunCheckError {
    /// The run is wrong in itself, or under the very job that it was sealed with.
    #[error("{0}")]
    ViolatesPlan(Faults),
    /// It is the current job file that no longer allows the run.
    #[error("the job has changed since this run was sealed: {0}")]
    JobChanged(Faults),
}

impl RunCheckError {
    pub fn faults(&self) -> &Faults {
        match self {
            Self::ViolatesPlan(faults) | Self::JobChanged(faults) => faults,
        }
    }

    pub fn to_problem(&self, plan: &Plan) -> Problem {
        let label = plan.label();
        match self {
            Self::ViolatesPlan(_) => {
                let hint =
                    format!("a sealed run is never edited; make a new one with `planner repair {label}`");
                Problem::new(Code::ViolatesPlan, self.to_string(), hint)
            }
            Self::JobChanged(_) => {
                let hint = format!(
                    "put the job back, or seal it again with `planner repair {label} --keep`. If the content \
                     breaks a new limit, leave out --keep"
                );
                Problem::new(Code::JobChanged, self.to_string(), hint)
            }
        }
    }
}

/// [`verify_run`], with its error worded for a person. What format 2 adds to `plan` is read from `files`.
pub fn run(job: &Job, plan: &Plan, files: &Files) -> Result<Checked, Problem> {
    let stored = match files.get(PLAN_FILE).filter(|_| plan.format > 1) {
        Some(bytes) => StoredPlan { plan: plan.clone(), ..StoredPlan::read(bytes)? },
        None => StoredPlan::from(plan.clone()),
    };
    let CheckedRun { bodies, needs_review, scope, .. } =
        verify_run(job, &stored, files).map_err(|error| error.to_problem(plan))?;
    Ok(Checked { bodies, needs_review, scope })
}

/// Checks a run's files against its plan, and its plan against `job`.
pub fn verify_run(job: &Job, plan: &StoredPlan, files: &Files) -> Result<CheckedRun, RunCheckError> {
    use RunCheckError::{JobChanged, ViolatesPlan};

    let (inputs, bodies) = texts(plan, files).map_err(ViolatesPlan)?;
    for (name, limits) in &plan.constraints.data {
        data::artifact(name, limits, files).map_err(ViolatesPlan)?;
    }
    let is_same_job = files.get(JOB_FILE) == Some(&job.source);
    if !is_same_job {
        under_its_own_limits(plan, &bodies, &inputs).map_err(ViolatesPlan)?;
    }
    same_destinations(job, plan).map_err(JobChanged)?;
    same_data(job, plan, files).map_err(JobChanged)?;
    let mut scope = under_job(job, plan, &bodies, &inputs, is_same_job)
        .map_err(|faults| if is_same_job { ViolatesPlan(faults) } else { JobChanged(faults) })?;
    scope.checked.insert(0, "the plan against the job's limits and destinations".into());
    let sources = against_sources(plan, &bodies, &inputs, files, &mut scope).map_err(ViolatesPlan)?;
    for name in plan.constraints.data.keys() {
        scope.checked.push(format!("`{name}`: its files and inputs against its report, and `max_issues`"));
        scope.not_checked.push(format!("`{name}`: its rows were not computed again"));
    }

    let then = if is_same_job { job.review_policy } else { ReviewPolicy::in_file(&files[JOB_FILE]) };
    let is_asked = [plan.review, then, job.review_policy].contains(&ReviewPolicy::Required);
    let is_flagged = sources.values().any(|sources| !sources.flags.is_empty());
    let needs_review = plan.decision.action == Action::Act && (is_asked || is_flagged);
    Ok(CheckedRun { bodies, sources, needs_review, scope })
}

/// The blocks and flags of each text that has sources, found again from the folder alone. It needs no job.
pub fn verify_sources(plan: &StoredPlan, files: &Files) -> Result<IndexMap<Name, SourcesFile>, Faults> {
    let (inputs, bodies) = texts(plan, files)?;
    against_sources(plan, &bodies, &inputs, files, &mut Scope::default())
}

/// Checks what each text owes to the job's own words and to its passages. The plan alone says what that is.
fn against_sources(
    plan: &StoredPlan,
    bodies: &IndexMap<Name, String>,
    inputs: &Inputs,
    files: &Files,
    scope: &mut Scope,
) -> Result<IndexMap<Name, SourcesFile>, Faults> {
    let passages = Passages::of(inputs);
    let mut all = IndexMap::new();
    let mut without_sources = Vec::new();
    for (name, body) in bodies {
        let in_this_file = |found| {
            let mut faults = Faults::default();
            faults.push_all(named_by_file(name, found));
            faults
        };
        frame(plan, name, body).map_err(in_this_file)?;
        let Some(text) = SourcedText::of(plan, name, &passages) else {
            without_sources.push(artifact_file(name));
            continue;
        };
        let sources = text.audit(body, &files[&sources_file(name)]).map_err(in_this_file)?;
        if plan.review == ReviewPolicy::None {
            sources.flags_as_faults().or(()).map_err(in_this_file)?;
        }
        text.add_to_scope(&sources, scope);
        all.insert(name.clone(), sources);
    }
    if all.is_empty() && !bodies.is_empty() {
        scope.not_checked.push("whether the text is true".into());
    } else {
        scope.not_checked.extend(without_sources.iter().map(|file| format!("{file}: whether it is true")));
    }
    Ok(all)
}

/// The inputs and the artifacts, once the folder is known to hold exactly the files that the plan names.
fn texts(plan: &StoredPlan, files: &Files) -> Result<(Inputs, IndexMap<Name, String>), Faults> {
    let shown = plan.inputs.iter().filter(|input| input.file.is_some());
    let inputs: Vec<_> = shown.map(|input| (&input.name, input_file(&input.name))).collect();
    let artifacts: Vec<_> = plan.decision.content.keys().map(|name| (name, artifact_file(name))).collect();
    let data: Vec<_> =
        plan.constraints.data.iter().flat_map(|(name, limits)| planned_files(name, limits)).collect();
    let named = inputs.iter().chain(&artifacts).map(|(_, file)| file.as_str());
    let sourced = plan.decision.content.keys().filter(|name| plan.text_rules(name).has_sources());
    let sources: Vec<_> = sourced.map(sources_file).collect();
    let named = named.chain(data.iter().map(|part| &part.file).chain(&sources).map(String::as_str));
    let expected: BTreeSet<_> = named.chain([JOB_FILE, PLAN_FILE, TRANSCRIPT_FILE]).collect();
    let present: BTreeSet<_> = files.keys().map(String::as_str).collect();

    let mut faults = Faults::default();
    for file in expected.difference(&present) {
        faults.push(Fault::new(Rule::MissingFile, format!("{file} is missing")).in_file(file));
    }
    for file in present.difference(&expected) {
        faults.push(
            Fault::new(Rule::ExtraFile, format!("the plan names no file {}", quote(file))).in_file(file),
        );
    }
    faults.or(())?;

    let read = |named: Vec<(&Name, String)>| {
        let text = |(name, file): (&Name, String)| match String::from_utf8(files[&file].clone()) {
            Ok(text) => Ok((name.clone(), text)),
            Err(_) => Err(Fault::new(Rule::Encoding, format!("{file} is not UTF-8 text")).in_file(&file)),
        };
        named.into_iter().map(text).collect::<Result<IndexMap<_, _>, _>>()
    };
    Ok((read(inputs)?, read(artifacts)?))
}

/// The limits that a reviewer read in the plan still bind when the current job file is looser.
fn under_its_own_limits(
    plan: &StoredPlan,
    bodies: &IndexMap<Name, String>,
    inputs: &Inputs,
) -> Result<(), Faults> {
    let mut faults = Faults::default();
    for (name, content) in &plan.decision.content {
        let planned = plan.artifacts.iter().find(|artifact| artifact.name == *name);
        let limits = plan.constraints.artifacts.get(name).cloned();
        let Some(artifact) = planned.zip(limits).and_then(|(planned, limits)| planned.with_limits(limits))
        else {
            let message = format!("the plan has no limits for `{name}`");
            return Err(Fault::new(Rule::MissingLimits, message).in_artifact(name).into());
        };
        faults.push_all(super::content(&artifact, content).into_faults().map(|fault| fault.in_content(name)));
        if let Err(found) = body::text(name, &artifact, plan.text_rules(name), content, &bodies[name], inputs)
        {
            faults.push_all(named_by_file(name, found));
        }
    }
    faults.or(())
}

/// A message about a whole run must say which of its texts is meant.
fn named_by_file(name: &Name, faults: Faults) -> impl Iterator<Item = Fault> {
    let file = artifact_file(name);
    faults.into_faults().map(move |fault| fault.prefixed(format_args!("{file}: ")))
}

fn same_destinations(job: &Job, plan: &Plan) -> Result<(), Faults> {
    let mut faults = Faults::default();
    for (name, sealed) in &plan.constraints.destinations {
        if job.destinations.get(name).is_some_and(|today| today.identity() != *sealed) {
            let message = format!("the destination `{name}` is not the one in the plan");
            let field = format!("constraints.destinations.{name}");
            faults.push(Fault::new(Rule::DestinationChanged, message).in_field(field));
        }
    }
    faults.or(())
}

/// The current job file may allow another number of issues, but must ask for the same data.
fn same_data(job: &Job, plan: &Plan, files: &Files) -> Result<(), Faults> {
    for (name, sealed) in &plan.constraints.data {
        match job.data.get(name) {
            Some(today) if today == sealed => {}
            Some(today) if *sealed == (DataLimits { max_issues: sealed.max_issues, ..today.clone() }) => {
                data::artifact(name, today, files)?;
            }
            _ => {
                let message = format!("the data artifact `{name}` is not the one in the plan");
                return Err(Fault::new(Rule::DataChanged, message).in_artifact(name).into());
            }
        }
    }
    Ok(())
}

fn under_job(
    job: &Job,
    plan: &StoredPlan,
    bodies: &IndexMap<Name, String>,
    inputs: &Inputs,
    is_same_job: bool,
) -> Result<Scope, Faults> {
    let decision = match plan.decision.action {
        Action::Act => Choice::from(plan.decision.clone()).resolve_on(plan.date(), job, inputs)?,
        // A skip has no effect, and an empty input may cause one whatever `actions` says.
        Action::Skip => Decision::without_effect(Action::Skip, plan.decision.reason.clone()),
        Action::GiveUp => {
            return Err(Fault::new(Rule::GaveUp, "a plan that gives up is never sealed")
                .in_field("action")
                .into());
        }
    };
    let rebuilt = StoredPlan::new(job, plan.run, plan.created_at, plan.inputs.clone(), decision);
    // The order of a job's tables means nothing.
    let same_artifacts = rebuilt.artifacts.len() == plan.artifacts.len()
        && rebuilt.artifacts.iter().all(|artifact| plan.artifacts.contains(artifact));
    let is_review_kept =
        rebuilt.review == plan.review || (plan.review == ReviewPolicy::Required && plan.supersedes.is_some());
    let layers = [
        ("decision", rebuilt.decision == plan.decision),
        ("artifacts", same_artifacts),
        ("result", rebuilt.result == plan.result),
        ("constraints.destinations", rebuilt.constraints.destinations == plan.constraints.destinations),
        ("constraints.texts", rebuilt.texts == plan.texts),
        // The verdicts of a judge that the job has since replaced or dropped still stand.
        ("constraints.judge", rebuilt.judge == plan.judge || (!is_same_job && plan.judge.is_some())),
        ("constraints", !is_same_job || (rebuilt.constraints == plan.constraints && is_review_kept)),
    ];
    let differing: Vec<_> = layers.iter().filter(|(_, same)| !same).map(|(layer, _)| layer).collect();
    if let Some(first) = differing.first() {
        let message = format!("the job does not give this plan's {}", list(&differing));
        return Err(Fault::new(Rule::PlanMismatch, message).in_field(first).into());
    }

    let mut faults = Faults::default();
    let mut scope = Scope::default();
    for (name, text) in bodies {
        match body::artifact(job, &plan.decision, name, text, inputs) {
            Ok(Scope { checked, not_checked }) => {
                scope.checked.extend(checked);
                scope.not_checked.extend(not_checked);
            }
            Err(found) => faults.push_all(named_by_file(name, found)),
        }
    }
    faults.or(scope)
}
