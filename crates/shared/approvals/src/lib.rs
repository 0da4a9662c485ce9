//! Verdicts on sealed runs, and the signatures that prove who gave them.
//!
//! A verdict is one file in a run's `approvals/` folder: a [`Statement`] that names the seal, after an
//! SSH signature over it if there is one. Anyone who can write the folder can put a file there, so
//! nothing counts until a [`Policy`] has judged it. A [`Tally`] is what they all add up to.

mod corrections;
mod error;
mod folder;
mod policy;
mod recorded;
mod signature;
mod signers;
mod signing;
mod statement;
mod tally;
#[cfg(test)]
mod tests;

pub use corrections::{CorrectionStatement, Corrections, CountedCorrection};
pub use folder::VerdictFile;
pub use policy::Policy;
pub use signers::list_faults;
pub use signing::Key;
pub use statement::{Statement, Verdict};
pub use tally::{Counted, Ignored, Tally};

/// Keeps a signature that was made for anything else, such as a commit, from counting as a verdict.
const NAMESPACE: &str = "handoff-verdict";
