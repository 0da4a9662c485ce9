//! The once-only decision, with no disk, clock or network in it.
//!
//! [`SlotState`] adds a slot's records up. [`admit`] says whether a run may act on that slot, and
//! [`decide`] gives each step's next move. The executor, the simulation and the model checker all call
//! these same functions. [`run_state`] builds on them to say where a run stands, for every reader.

mod admit;
mod delivery;
mod effect_id;
mod items;
mod run_state;
mod send_or_retry;
mod slot_state;

pub use admit::{Admission, RunFacts, admit};
pub use delivery::{Delivery, Envelope, SendPreview};
pub use effect_id::EffectId;
pub use items::{acted_items, has_marks};
pub use run_state::{Evidence, RunState, is_current, may_repeat_unasked, run_state};
pub use send_or_retry::{
    Attempted, Finding, RETRY_WAIT_MAX, RecoveryStrategy, StepAction, StepFacts, decide,
};
pub use slot_state::{Doubt, EffectRecord, SlotState, StepState};
