//! Verifies a sealed run and acts on it, once. Nothing here can reach a model.
//!
//! [`run`] is the whole path: open the seal, read today's job, lock the slot, ask the protocol whether
//! the run may act, drive each step, write the result. The other commands reuse its parts and send
//! nothing.

mod acting;
mod admission;
mod case;
mod delivery;
pub mod index;
mod inspect;
mod operator;
mod pins;
mod reading;
mod report;
pub mod review;
mod step;
mod world;

pub use acting::run;
pub use handoff_ledger::Senders;
pub use inspect::*;
pub use operator::{Resolution, adopt, resolve};
pub use world::{RealWorld, World};
