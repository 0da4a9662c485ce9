//! Holds what the executor says against what the receivers saw, and plays an honest operator.

use std::{thread, time::Duration};

use handoff_schemas::result::{RunResult, StepStatus};
use handoff_test_support::CommandOutput;

use crate::{
    fixture::CrashFixture,
    sabotage,
    steps::{RecoveryStrategy, Step},
};

/// Reached only by a run that is stuck. It allows for a command that is slow to end on a busy machine.
pub const RESUMES_MAX: usize = 2_000;

/// A broken promise.
#[derive(Debug, PartialEq, Eq)]
pub enum Violation {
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
pub enum AuditedState {
    Published,
    Deferred,
    /// A blind step was in doubt, and has been resolved by what its receiver saw.
    Resolved {
        was_done: bool,
    },
}

/// Must hold whenever no executor is running, however the last one ended.
pub fn check(fixture: &CrashFixture) -> Result<(), Violation> {
    sabotage::apply_flaw(fixture);
    fixture.let_requests_land();
    if let Some(step) = fixture.steps.iter().find(|step| fixture.effects(**step) > 1) {
        return Err(Violation::Duplicate(*step));
    }
    let lost =
        reported_as(fixture, StepStatus::Published).into_iter().find(|step| fixture.effects(*step) == 0);
    lost.map_or(Ok(()), |step| Err(Violation::UnreportedLoss(step)))
}

/// Checks an executor's answer, and does what it asks of a person.
pub fn follow_up(fixture: &CrashFixture, output: &CommandOutput) -> Result<AuditedState, Violation> {
    check(fixture)?;
    match (output.code, reported_as(fixture, StepStatus::InDoubt).as_slice()) {
        (Some(0), []) if reported_as(fixture, StepStatus::Published) == fixture.steps => {
            Ok(AuditedState::Published)
        }
        (Some(75), _) => {
            thread::sleep(Duration::from_millis(2));
            Ok(AuditedState::Deferred)
        }
        (Some(5), &[step]) if step.class() == RecoveryStrategy::Blind => Ok(resolve(fixture, step)),
        (Some(5), &[step]) => Err(Violation::NeedlessDoubt(step)),
        _ => Err(Violation::Unexpected(format!("{output:?}"))),
    }
}

/// Resumes until each step has taken effect exactly once.
pub fn finish(fixture: &CrashFixture) -> Result<(), Violation> {
    for _ in 0..RESUMES_MAX {
        if follow_up(fixture, &fixture.home.executor(&["run", &fixture.run()]))? == AuditedState::Published {
            return Ok(());
        }
    }
    Err(Violation::NeverFinished)
}

fn resolve(fixture: &CrashFixture, step: Step) -> AuditedState {
    let was_done = fixture.effects(step) == 1;
    let answer = if was_done { "--done" } else { "--not-done" };
    let resolved = fixture.home.executor(&["resolve", &fixture.run(), "--step", step.id(), answer]);
    assert_eq!(resolved.code, Some(0), "{resolved:#?}");
    AuditedState::Resolved { was_done }
}

fn reported_as(fixture: &CrashFixture, status: StepStatus) -> Vec<Step> {
    if !fixture.home.path(fixture.result_path()).exists() {
        return Vec::new();
    }
    let result: RunResult =
        serde_json::from_str(&fixture.home.read(&fixture.result_path())).expect("a result is never torn");
    result.steps.iter().filter(|step| step.status == status).map(|step| Step::with_id(&step.step)).collect()
}
