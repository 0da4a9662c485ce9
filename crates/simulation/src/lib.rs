//! Evidence for the once-only promise. Nothing here is shipped.
//!
//! [`seeded`] runs the real code through random faults. [`model`] tries every interleaving of the pure
//! protocol. Each [`Flaw`] must make both of them find a duplicate.
//!
//! The tests are short. For longer runs, see the examples `simulate` and `explore`.

pub mod classes;
mod flaw;
pub mod model;
pub mod seeded;

pub use flaw::Flaw;
