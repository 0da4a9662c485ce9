//! Evidence for the executor's promises. Nothing here is shipped.
//!
//! [`seeded`] runs the real code for one slot through random faults. [`model`] tries every interleaving of
//! the pure protocol. Each [`Flaw`] must make both of them find a duplicate. [`unattended`] runs the real
//! tick and its readers over many slots, and has flaws of its own.
//!
//! The tests are short. For longer runs, see the examples `simulate`, `explore` and `unattended`.

pub mod classes;
mod flaw;
pub mod model;
mod parts;
pub mod seeded;
mod tally;
pub mod unattended;
mod violation;

pub use flaw::Flaw;
pub use tally::Tally;
pub use violation::Violation;
