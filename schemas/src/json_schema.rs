//! The JSON Schemas in this folder, generated from the types.

use schemars::{Schema, schema_for};

use crate::{decision, job, journal, plan, result, transcript};

/// Each schema, with the name of its file.
pub fn all() -> Vec<(&'static str, Schema)> {
    vec![
        ("decision.schema.json", schema_for!(decision::Choice)),
        ("failure.schema.json", schema_for!(result::Failure)),
        ("handoff.schema.json", schema_for!(job::Shared)),
        ("job.schema.json", schema_for!(job::JobFile)),
        ("journal.schema.json", schema_for!(journal::StoredRecord)),
        ("line.schema.json", schema_for!(result::Line)),
        ("plan.schema.json", schema_for!(plan::Plan)),
        ("publish-result.schema.json", schema_for!(result::RunResult)),
        ("transcript.schema.json", schema_for!(transcript::Call)),
    ]
}
