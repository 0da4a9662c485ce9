//! The data routes that ask a model: `solve`, `learn` and `propose`.
//!
//! No expected result reaches a model. A question is made from the contract and, for `solve`, the inputs. A
//! refusal is made from those and the model's own reply. Of a case, a model learns only that one failed.

mod learn;
mod models;
mod propose;
mod solve;

use handoff_data::{Shape, ValueKind, field_expression};
pub use learn::learn;
pub use models::DataModels;
pub use propose::propose;
pub use solve::solve;

/// A row's fields for a prompt, as in `code (text), qty (a number)`.
fn describe(shape: &Shape) -> String {
    let fields = shape.fields().map(|field| match ValueKind::of_field(field) {
        ValueKind::Any => field_expression(&field.name),
        kind => format!("{} ({kind})", field_expression(&field.name)),
    });
    fields.collect::<Vec<_>>().join(", ")
}
