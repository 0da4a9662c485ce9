//! Everything that sends an effect or writes to the ledger. Nothing here can reach a model.
//!
//! [`run`] is the whole path: open the seal, lock the slot, ask whether the run may act, send each effect
//! (`send.rs`), and write the result. [`resolve`], [`adopt`] and [`record_verdict`] write to the ledger and send
//! nothing. What only reads is in `handoff_status`.

mod adopt;
mod amend;
mod correction;
mod lock;
mod older_doubt;
mod pins;
mod refusal;
mod resolve;
mod result_writer;
mod run;
mod send;
mod verdict;
mod world;

pub use adopt::adopt;
pub use correction::record_correction;
pub use handoff_ledger::LeasePolicy;
pub use refusal::record_observed_refusal;
pub use resolve::{Resolution, resolve, resolve_lost};
pub use run::{Caller, run, run_for_tick};
pub use verdict::{RecordedVerdict, record_verdict};
pub use world::{RealWorld, SendingWorld};
