//! `verify` and `run --dry-run`: they take no lock, write nothing and send nothing.

use std::{collections::BTreeMap, path::Path};

use handoff_protocol::{Envelope, RunState};
use handoff_schemas::{
    Digest, Name, Problem, Slot, Status,
    result::{Line, Scope},
};
use handoff_store::Pause;
use serde::Serialize;

use crate::{
    PlannedEffect, RunContext, World, check_fully, item_guard::withheld, once_per::find_holds,
    result::line_of, run_status::RunStatus, slot_reader::read_slot, step::StepPreview,
};

#[derive(Debug, Serialize)]
pub struct Verified {
    #[serde(flatten)]
    pub line: Line,
    pub seal: Option<Digest>,
    pub checks: Scope,
}

/// Checks the seal, the plan against the current job file, and the artifacts. It does not read the ledger.
pub fn verify(world: &dyn World, folder: &Path) -> Verified {
    let stopped = |problem, seal| Verified {
        line: Line::stopped(Some(folder), problem),
        seal,
        checks: Scope::default(),
    };
    let context = match RunContext::open(world, folder) {
        Ok(context) => context,
        Err(problem) => return stopped(problem, None),
    };
    let seal = Some(context.run.id().seal);
    match check_fully(&context) {
        Ok(checks) => Verified { line: Line::new(folder, Status::Sealed), seal, checks },
        Err(error) => stopped(error.to_problem(&context.name()), seal),
    }
}

#[derive(Debug, Serialize)]
pub struct DryRun {
    /// `sealed` if a run would act; otherwise what a run would say.
    #[serde(flatten)]
    pub line: Line,
    pub would_send: Vec<UnsentRequest>,
    /// Each step that `once_per` would hold back, with the slot whose effect stands for it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub held_back: BTreeMap<String, Slot>,
}

#[derive(Debug, Serialize)]
pub struct UnsentRequest {
    pub step: String,
    pub to: Name,
    #[serde(flatten)]
    pub envelope: Envelope,
}

impl DryRun {
    fn of_nothing(line: Line) -> Self {
        Self { line, would_send: Vec::new(), held_back: BTreeMap::new() }
    }
}

pub fn dry_run(world: &dyn World, folder: &Path) -> DryRun {
    try_dry_run(world, folder)
        .unwrap_or_else(|problem| DryRun::of_nothing(Line::stopped(Some(folder), problem)))
}

fn try_dry_run(world: &dyn World, folder: &Path) -> Result<DryRun, Problem> {
    let context = RunContext::open(world, folder)?;
    let (_, slot) = read_slot(&context)?;
    // A run tries afresh, whatever stopped the last one, and a person may finish an overtaken run.
    let status = RunStatus::after(&context, &slot, None)?;
    let mut line = line_of(context.run.folder(), status.result);
    let is_expired = world.now() >= context.plan().expiry_under(&context.job);
    if status.state == RunState::Unfinished && !is_expired {
        Pause::require_none(world.disk(), &world.runs(), &context.job)?;
        line = Line { url: line.url, ..Line::new(folder, Status::Sealed) };
    }
    if !matches!(line.status, Status::Sealed | Status::Waiting) {
        return Ok(DryRun::of_nothing(line));
    }
    check_fully(&context).map_err(|error| error.to_problem(&context.name()))?;
    let (holds, withheld) = (find_holds(&context, &slot)?, withheld(&context.run, &slot));
    let held_back = holds.iter().map(|(effect, hold)| (effect.to_string(), hold.by)).collect();
    let unsent = PlannedEffect::all(context.plan()).filter(|PlannedEffect { id, .. }| {
        !(slot.step(id).is_done() || holds.contains_key(id) || withheld.contains_key(id))
    });
    let would_send = unsent.filter_map(|planned| {
        let envelope = StepPreview::preview(&context, &planned, &slot)?.prepared.envelope();
        Some(UnsentRequest { step: planned.id.to_string(), to: planned.effect.to.clone(), envelope })
    });
    Ok(DryRun { would_send: would_send.collect(), line, held_back })
}
