//! The skill language, which docs/skills.md defines.
//!
//! [`compile`] refuses any program that could not keep its contract: one that names a field that is not
//! there, mixes types, gives other fields than the output's, or could lose a record that must be kept.

mod expression;
mod functions;
mod kind;
mod operators;
pub mod stage;
mod steps;
mod syntax;
mod text_form;
mod typing;

use handoff_schemas::{
    data::{Issues, Program, ProgramStep, Records},
    text::list,
};
pub use kind::ValueKind;
use stage::{Column, Compiled, End};
use steps::Builder;
pub use syntax::field as field_expression;
use typing::FieldScope;

use crate::{
    Contract,
    shape::{Shape, Types},
};

const STEPS_MAX: usize = 200;

/// An error says what to fix, and depends on nothing but the program and the contract.
pub fn compile(program: &Program, contract: &Contract) -> Result<Compiled, String> {
    if program.steps.len() > STEPS_MAX {
        return Err(format!("it has more than the limit of {STEPS_MAX} steps"));
    }
    let mut builder =
        Builder::reading(contract.input(&program.from).map_err(|cause| format!("`from`: {cause}"))?);
    for (index, step) in program.steps.iter().enumerate() {
        let built = require_allowed(step, contract).and_then(|()| builder.step(step, contract));
        built.map_err(|cause| format!("step {}: {cause}", index + 1))?;
    }
    let is_read =
        |name: &&_| **name == program.from || builder.tables.iter().any(|table| table.input == **name);
    if let Some(unread) = contract.inputs.keys().find(|name| !is_read(name)) {
        return Err(format!("it never reads the input `{unread}`; add a `lookup` in it"));
    }
    let columns = columns(&builder.scope, &contract.output)
        .map_err(|cause| format!("the last step does not give the contract's output: {cause}"))?;
    let last = builder.end_stage(End::Write(columns));
    builder.stages.push(last);
    let Builder { scope, tables, stages, .. } = builder;
    Ok(Compiled { from: program.from.clone(), tables, stages, columns: scope.into_keys().collect() })
}

fn require_allowed(step: &ProgramStep, contract: &Contract) -> Result<(), String> {
    let (reports, needs) = match step {
        ProgramStep::Map(_) | ProgramStep::Set(_) | ProgramStep::Lookup { .. } | ProgramStep::Sort(_) => {
            (false, Records::KeepAll)
        }
        ProgramStep::Issue { keep: true, .. } => (true, Records::KeepAll),
        ProgramStep::Issue { keep: false, .. } | ProgramStep::Dedupe { issue: Some(_), .. } => {
            (true, Records::Accounted)
        }
        ProgramStep::Dedupe { issue: None, .. }
        | ProgramStep::Filter(_)
        | ProgramStep::Each { .. }
        | ProgramStep::Group { .. } => (false, Records::Any),
    };
    match (contract.file.records, needs) {
        _ if reports && contract.file.issues == Issues::None => {
            Err("it reports issues, and the contract allows none".into())
        }
        (Records::KeepAll, Records::Accounted | Records::Any) => {
            Err("it changes the number of rows, and the contract's `records` is `keep_all`".into())
        }
        (Records::Accounted, Records::Any) => {
            Err("it changes the number of rows without reporting an issue, and \
            the contract's `records` is `accounted`"
                .into())
        }
        _ => Ok(()),
    }
}

fn columns(scope: &FieldScope, output: &Shape) -> Result<Vec<Column>, String> {
    let missing: Vec<_> =
        output.fields().filter(|field| field.is_required && !scope.contains_key(&field.name)).collect();
    if !missing.is_empty() {
        return Err(format!("it lacks {}", list(missing.iter().map(|field| &field.name))));
    }
    if scope.is_empty() {
        return Err("it has no field".into());
    }
    let column = |(name, &(register, kind)): (&String, &(usize, ValueKind))| {
        let unwanted =
            |_| format!("`{name}` is not one of its fields; end with a `map` to {}", list(output.names()));
        let slot = output.slot(name).map_err(unwanted)?;
        let field = slot.map(|slot| output.field(slot));
        if let Some(field) = field.filter(|field| !field.types.meets(kind.types())) {
            return Err(format!("`{name}` is {kind}, and must be {}", field.types.describe()));
        }
        let omits_null = field.is_some_and(|field| !field.is_required && !field.types.meets(Types::NULL));
        Ok(Column { register, slot, omits_null })
    };
    scope.iter().map(column).collect()
}
