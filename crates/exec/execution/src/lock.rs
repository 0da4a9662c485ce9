//! What must hold before an executor may touch a slot.

use handoff_ledger::LockedSlot;
use handoff_protocol::EffectId;
use handoff_status::{RunContext, RunError, slot_reader, trace_file};

use crate::SendingWorld;

/// Takes the job's lock and reads the run's slot, in a ledger that knows all that the folder does.
pub(crate) fn lock_slot<'a>(context: &'a RunContext<'_>) -> Result<LockedSlot<'a>, RunError> {
    let slot = context.ledger.lock(context.slot())?;
    slot_reader::require_not_behind(context, slot.log(), slot.state())?;
    Ok(slot)
}

/// A killed executor frees the lock while its command may still be running. This fails until the command ends.
pub(crate) fn require_no_running_command(
    world: &dyn SendingWorld,
    context: &RunContext<'_>,
    effect: &EffectId,
) -> Result<(), RunError> {
    let trace = trace_file(&context.ledger, &context.job.name, context.slot(), effect);
    if let Some(pid) = world.running_command(&trace) {
        return Err(RunError::CommandStillRunning { effect: effect.clone(), pid });
    }
    // A leftover only takes up room, and the next attempt writes over it.
    let _ = world.disk().remove(&trace);
    Ok(())
}
