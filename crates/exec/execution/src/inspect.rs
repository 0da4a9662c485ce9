//! `verify` and `run --dry-run`: they take no lock, write nothing and send nothing.

use std::path::Path;

use handoff_destinations::Envelope;
use handoff_protocol::RunState;
use handoff_schemas::{
    Digest, Name, Status,
    result::{Line, Scope},
};
use serde::Serialize;

use crate::{World, case::Case, step::Step};

#[derive(Debug, Serialize)]
pub struct Verified {
    #[serde(flatten)]
    pub line: Line,
    pub seal: Option<Digest>,
    pub checks: Scope,
}

/// Checks the seal, the plan against today's job, and the artifacts. It does not read the ledger.
pub fn verify(world: &dyn World, folder: &Path) -> Verified {
    let case = Case::open(world, folder);
    let seal = case.as_ref().ok().map(|case| case.run.id().seal);
    match case.and_then(|case| case.check_fully()) {
        Ok(checks) => Verified { line: Line::new(folder, Status::Sealed), seal, checks },
        Err(problem) => {
            Verified { line: Line::stopped(Some(folder), problem), seal, checks: Scope::default() }
        }
    }
}

#[derive(Debug, Serialize)]
pub struct DryRun {
    /// `sealed` if a run would act; otherwise what a run would say.
    #[serde(flatten)]
    pub line: Line,
    pub would_send: Vec<Preview>,
}

#[derive(Debug, Serialize)]
pub struct Preview {
    pub step: String,
    pub to: Name,
    #[serde(flatten)]
    pub envelope: Envelope,
}

pub fn dry_run(world: &dyn World, folder: &Path) -> DryRun {
    let attempt = || {
        let case = Case::open(world, folder)?;
        let (_, state) = case.read_ledger()?;
        // A run tries afresh, whatever stopped the last one, and a person may finish an overtaken run.
        let present = case.present_after(&state, None, false)?;
        let mut line = case.line(present.result);
        let is_expired = world.now() >= case.plan().expiry_under(&case.job);
        if present.state == RunState::Unfinished && !is_expired {
            case.require_no_pause()?;
            line = Line { url: line.url, ..Line::new(folder, Status::Sealed) };
        }
        if !matches!(line.status, Status::Sealed | Status::Waiting) {
            return Ok(DryRun { line, would_send: Vec::new() });
        }
        case.check_fully()?;
        let unsent = case.plan().effects().filter(|(_, expected)| !state.step(&expected.step).is_done());
        let would_send = unsent.filter_map(|(effect, expected)| {
            let envelope = Step::new(&case, &case.run, effect, &expected.step, &state)?.prepared().envelope();
            Some(Preview { step: expected.step.clone(), to: effect.to.clone(), envelope })
        });
        Ok(DryRun { would_send: would_send.collect(), line })
    };
    attempt().unwrap_or_else(|problem| DryRun {
        line: Line::stopped(Some(folder), problem),
        would_send: Vec::new(),
    })
}
