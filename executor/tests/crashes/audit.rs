//! Holds what the executor says against what the receivers saw, and plays an honest operator.

use std::{thread, time::Duration};

use handoff_schemas::result::{RunResult, StepStatus};
use handoff_test_support::Ran;

use crate::{
    sabotage,
    scene::Scene,
    steps::{RecoveryStrategy, Step},
};

/// Reached only by a run that is stuck. It allows for a command that is slow to end on a busy machine.
pub const RESUMES_MAX: usize = 2_000;

/// A broken promise.
#[derive(Debug, PartialEq, Eq)]
pub enum Breach {
    Duplicate(Step),
    /// It is reported as published, and never arrived.
    UnreportedLoss(Step),
    /// A keyed or searchable step was left to a person.
    NeedlessDoubt(Step),
    /// The executor stopped in a way that no crash excuses.
    Unexpected(String),
    NeverFinished,
}

/// Where a run stands after an executor that was not killed.
#[derive(Debug, PartialEq, Eq)]
pub enum Standing {
    Published,
    Deferred,
    /// A blind step was in doubt, and has been resolved by what its receiver saw.
    Resolved {
        was_done: bool,
    },
}

/// Must hold whenever no executor is running, however the last one ended.
pub fn check(scene: &Scene) -> Result<(), Breach> {
    sabotage::apply_flaw(scene);
    scene.let_requests_land();
    if let Some(step) = scene.steps.iter().find(|step| scene.effects(**step) > 1) {
        return Err(Breach::Duplicate(*step));
    }
    let lost = reported_as(scene, StepStatus::Published).into_iter().find(|step| scene.effects(*step) == 0);
    lost.map_or(Ok(()), |step| Err(Breach::UnreportedLoss(step)))
}

/// Checks an executor's answer, and does what it asks of a person.
pub fn follow_up(scene: &Scene, ran: &Ran) -> Result<Standing, Breach> {
    check(scene)?;
    match (ran.code, reported_as(scene, StepStatus::InDoubt).as_slice()) {
        (Some(0), []) if reported_as(scene, StepStatus::Published) == scene.steps => Ok(Standing::Published),
        (Some(75), _) => {
            thread::sleep(Duration::from_millis(2));
            Ok(Standing::Deferred)
        }
        (Some(5), &[step]) if step.class() == RecoveryStrategy::Blind => Ok(resolve(scene, step)),
        (Some(5), &[step]) => Err(Breach::NeedlessDoubt(step)),
        _ => Err(Breach::Unexpected(format!("{ran:?}"))),
    }
}

/// Resumes until each step has taken effect exactly once.
pub fn finish(scene: &Scene) -> Result<(), Breach> {
    for _ in 0..RESUMES_MAX {
        if follow_up(scene, &scene.home.executor(&["run", &scene.run()]))? == Standing::Published {
            return Ok(());
        }
    }
    Err(Breach::NeverFinished)
}

fn resolve(scene: &Scene, step: Step) -> Standing {
    let was_done = scene.effects(step) == 1;
    let answer = if was_done { "--done" } else { "--not-done" };
    let resolved = scene.home.executor(&["resolve", &scene.run(), "--step", step.id(), answer]);
    assert_eq!(resolved.code, Some(0), "{resolved:#?}");
    Standing::Resolved { was_done }
}

fn reported_as(scene: &Scene, status: StepStatus) -> Vec<Step> {
    if !scene.home.path(scene.result_path()).exists() {
        return Vec::new();
    }
    let result: RunResult =
        serde_json::from_str(&scene.home.read(&scene.result_path())).expect("a result is never torn");
    result.steps.iter().filter(|step| step.status == status).map(|step| Step::with_id(&step.step)).collect()
}
