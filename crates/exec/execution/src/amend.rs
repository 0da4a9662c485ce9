//! What `resolve` and `adopt` share: a change to the ledger that is no attempt.

use std::path::Path;

use handoff_ledger::{LeasePolicy, LockedSlot};
use handoff_protocol::RunState;
use handoff_schemas::{Problem, Status, result::Line};
use handoff_status::{RunContext, World, index::Index, run_status::result_without_attempt};

use crate::result_writer::ResultWriter;

/// Changes the ledger under its lock, then reports where the run stands.
pub(crate) fn amend_ledger(
    world: &dyn World,
    folder: &Path,
    lease_policy: LeasePolicy,
    change: impl FnOnce(&RunContext<'_>, &mut LockedSlot<'_>) -> Result<(), Problem>,
) -> Line {
    let attempt = || {
        let context = RunContext::open(world, folder)?;
        let mut slot = context.ledger.lock_with(context.slot(), lease_policy)?;
        change(&context, &mut slot)?;
        let was_over = context.stored_result()?.is_some_and(|result| RunState::recorded(&result).is_over());
        let result = result_without_attempt(&context, slot.state());
        let is_reopened = was_over && !RunState::recorded(&result).is_over();
        let line = ResultWriter::new(&context).write(&slot, result);
        if is_reopened {
            // Without it, ticks find the run only if it is among the newest. `executor run` always does.
            let _ = Index::note_reopened(world, &context.job.name);
        }
        if line.status == Status::Sealed {
            tracing::info!("recorded. Nothing was sent; to go on: executor run {}", context.name());
        }
        Ok(line)
    };
    attempt().unwrap_or_else(|problem| Line::stopped(Some(folder), problem))
}
