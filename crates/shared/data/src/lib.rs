//! Contracts, skills and pipelines. Both binaries link this, so nothing here knows of a model.
//!
//! A [`Contract`] says what the rows must be. A [`Skill`] is a program that passed that contract's
//! [`Cases`]. A [`Flow`] is one or more contracts with their trusted skills; it runs on some [`Input`]s and
//! writes to an [`Output`], which an [`OutFolder`] may provide.
//!
//! Rows go from `read` through `interpreter` to `write`, a `batch` of borrowed `value`s at a time, under a `shape`
//! at each end.

mod artifact;
mod batch;
mod cases;
mod contract;
mod delivery;
mod error;
mod expected;
mod flow;
mod hashed;
mod interpreter;
mod language;
mod library;
mod out_folder;
mod pipeline;
mod read;
mod scan;
mod shape;
mod skill;
mod solution;
mod stated;
mod value;
mod write;

pub use artifact::DataArtifact;
pub use cases::Cases;
pub use contract::Contract;
pub use delivery::Output;
pub use expected::Expected;
pub use flow::{Flow, Inputs, Work};
pub use interpreter::Parallelism;
pub use language::{ValueKind, field_expression};
pub use library::Library;
pub use out_folder::OutFolder;
pub use pipeline::Pipeline;
pub use read::{Input, field_names};
pub use shape::{Field, Shape};
pub use skill::{Candidate, Skill};
pub use solution::{Solution, Task};
