//! Verifies a sealed run and acts on it, once. Nothing here can reach a model.
//!
//! [`run`] is the whole path: open the seal, read today's job, lock the slot, ask the protocol whether
//! the run may act, drive each step, write the result. The other commands reuse its parts and send
//! nothing. Every reader learns where a run stands from [`observe`].

mod acting;
mod admission;
mod case;
mod delivery;
pub mod index;
mod inspect;
mod items;
mod job_reader;
mod list;
mod observation;
mod operator;
mod order;
mod pins;
mod reading;
mod report;
pub mod review;
mod stamp;
mod standing;
mod step;
mod unopened;
mod world;

pub use acting::run;
pub use handoff_ledger::LeasePolicy;
pub use handoff_protocol::RunState;
pub use inspect::*;
pub use job_reader::JobReader;
pub use list::{Listed, jobs_with_records, list};
pub use observation::{Attempt, Life, Observation, observe};
pub use operator::{Resolution, adopt, resolve, resolve_lost};
pub use stamp::Stamp;
pub use world::{RealWorld, World};
