//! Turns a program's steps into stages, and keeps track of the fields that a row has between them.

use std::mem;

use handoff_schemas::{
    Name,
    data::{Format, Keep, ProgramStep},
    text::{quote, shorten},
};
use indexmap::IndexMap;

use super::{
    ValueKind,
    expression::{Expression, SpecialForm},
    stage::{Arrange, End, Formula, LookupTable, Operation, Stage},
    syntax,
    typing::{FieldScope, Grouping, Typer, require_kind},
};
use crate::{Contract, shape::Shape, write::Encoder};

type Fields = IndexMap<String, String>;
type Built<T = ()> = Result<T, String>;

#[derive(Default)]
pub struct Builder {
    pub scope: FieldScope,
    pub stages: Vec<Stage>,
    pub tables: Vec<LookupTable>,
    registers: usize,
    operations: Vec<Operation>,
}

/// Parses and checks one expression. `field` is what it gives, if it gives one.
fn formula(mut typer: Typer<'_>, field: Option<&str>, text: &str) -> Built<(Formula, ValueKind)> {
    let shown = shorten(text, 200);
    let label = field.map_or_else(|| format!("`{shown}`"), |field| format!("field `{field}` = {shown}"));
    match syntax::parse(text).map_err(|error| error.to_string()).and_then(|syntax| typer.typed(&syntax)) {
        Ok((expression, kind)) => Ok((Formula { expression, label }, kind)),
        Err(cause) => Err(format!("{label}: {cause}")),
    }
}

impl Builder {
    pub fn reading(shape: &Shape) -> Self {
        let fields = shape
            .fields()
            .enumerate()
            .map(|(slot, field)| (field.name.clone(), (slot, ValueKind::of_field(field))));
        Self { scope: fields.collect(), registers: shape.fields().len(), ..Self::default() }
    }

    pub fn step(&mut self, step: &ProgramStep, contract: &Contract) -> Built {
        match step {
            ProgramStep::Map(fields) => self.scope = self.fields(fields)?,
            ProgramStep::Set(fields) => {
                for (name, text) in fields {
                    let stored = self.store(self.formula(Some(name), text)?);
                    self.scope.insert(name.clone(), stored);
                }
            }
            ProgramStep::Filter(text) => {
                self.operations.push(Operation::Filter(self.of_kind("filter", text, ValueKind::Boolean)?))
            }
            ProgramStep::Issue { when, reason, keep } => {
                self.issue(self.of_kind("when", when, ValueKind::Boolean)?, reason, *keep)
            }
            ProgramStep::Each { of, field } => {
                let of = self.of_kind("each", of, ValueKind::Nested)?;
                let to = self.register();
                self.operations.push(Operation::Each { of, to });
                self.scope.insert(field.clone(), (to, ValueKind::Any));
            }
            ProgramStep::Dedupe { by, keep, issue } => self.dedupe(by, *keep, issue.as_deref())?,
            ProgramStep::Lookup { input, on, take, keep } => self.lookup(contract, input, on, take, *keep)?,
            ProgramStep::Group { by, totals } => self.group(by, totals)?,
            ProgramStep::Sort(keys) => {
                let key = |text: &String| {
                    let (text, descends) = match text.trim_end().rsplit_once(' ') {
                        Some((text, way @ ("asc" | "desc"))) => (text, way == "desc"),
                        _ => (text.as_str(), false),
                    };
                    Ok((self.formula(None, text)?.0, descends))
                };
                self.hold(keys.iter().map(key).collect::<Built<_>>()?, Arrange::Sort)?;
            }
        }
        Ok(())
    }

    pub fn end_stage(&mut self, end: End) -> Stage {
        Stage { registers: self.registers, operations: mem::take(&mut self.operations), end }
    }

    fn formula(&self, field: Option<&str>, text: &str) -> Built<(Formula, ValueKind)> {
        formula(Typer { scope: &self.scope, grouping: None }, field, text)
    }

    fn of_kind(&self, user: &str, text: &str, wanted: ValueKind) -> Built<Formula> {
        let (formula, kind) = self.formula(None, text)?;
        require_kind(user, kind, wanted)
            .map_err(|cause| format!("{}: {cause}", formula.label))
            .map(|()| formula)
    }

    fn register(&mut self) -> usize {
        self.registers += 1;
        self.registers - 1
    }

    /// A register is written once for each row, so a field that is only renamed can share one.
    fn store(&mut self, (formula, kind): (Formula, ValueKind)) -> (usize, ValueKind) {
        if let Expression::Register(register) = formula.expression {
            return (register, kind);
        }
        let to = self.register();
        self.operations.push(Operation::Set { to, formula });
        (to, kind)
    }

    fn fields(&mut self, fields: &Fields) -> Built<FieldScope> {
        fields
            .iter()
            .map(|(name, text)| Ok((name.clone(), self.store(self.formula(Some(name), text)?))))
            .collect()
    }

    fn field_registers(&self) -> Vec<usize> {
        self.scope.values().map(|(register, _)| *register).collect()
    }

    fn issue(&mut self, when: Formula, reason: &str, keep: bool) {
        let record = Encoder::new(Format::Jsonl, &self.scope.keys().collect::<Vec<_>>());
        self.operations.push(Operation::Issue {
            when,
            reason: reason.into(),
            keep,
            record,
            fields: self.field_registers(),
        });
    }

    fn hold(&mut self, key: Vec<(Formula, bool)>, then: Arrange) -> Built {
        if key.is_empty() {
            return Err("it needs at least one expression to go by".into());
        }
        let stage = self.end_stage(End::Hold { key, fields: self.field_registers(), then });
        self.stages.push(stage);
        for (index, (register, _)) in self.scope.values_mut().enumerate() {
            *register = index;
        }
        self.registers = self.scope.len();
        Ok(())
    }

    fn dedupe(&mut self, by: &[String], keep: Keep, reason: Option<&str>) -> Built {
        let key = by.iter().map(|text| Ok((self.formula(None, text)?.0, false))).collect::<Built<_>>()?;
        self.hold(key, Arrange::MarkRepeats(keep))?;
        let is_repeat = Expression::Register(self.register());
        let formula = |expression| Formula { expression, label: "dedupe".into() };
        match reason {
            Some(reason) => self.issue(formula(is_repeat), reason, false),
            None => self
                .operations
                .push(Operation::Filter(formula(Expression::SpecialForm(SpecialForm::Not, vec![is_repeat])))),
        }
        Ok(())
    }

    fn lookup(
        &mut self,
        contract: &Contract,
        input: &Name,
        on: &Fields,
        take: &Fields,
        keep: Option<Keep>,
    ) -> Built {
        let mut other = Self::reading(contract.input(input)?);
        let in_other = |cause| format!("in `{input}`: {cause}");
        let mut key = Vec::new();
        let mut other_key = Vec::new();
        for (ours, theirs) in on {
            let here = self.formula(None, ours)?;
            let there = other.formula(None, theirs).map_err(in_other)?;
            here.1
                .common(there.1)
                .map_err(|cause| format!("{} against {}: {cause}", quote(ours), quote(theirs)))?;
            key.push(here.0);
            other_key.push((there.0, false));
        }
        other.scope = other.fields(take).map_err(in_other)?;
        other.hold(other_key, Arrange::AsRead)?;
        let to = self.registers..self.registers + other.scope.len();
        self.registers = to.end;
        self.scope
            .extend(other.scope.into_iter().map(|(name, (index, kind))| (name, (to.start + index, kind))));
        self.operations.push(Operation::Lookup { table: self.tables.len(), key, to });
        self.tables.extend(other.stages.pop().map(|stage| LookupTable { input: input.clone(), stage, keep }));
        Ok(())
    }

    fn group(&mut self, by: &Fields, totals: &Fields) -> Built {
        let mut key = Vec::new();
        let mut scope = FieldScope::new();
        for (name, text) in by {
            let (register, kind) = self.store(self.formula(Some(name), text)?);
            scope.insert(name.clone(), (key.len(), kind));
            key.push(register);
        }
        let mut added_up = Vec::new();
        let mut labels = Vec::new();
        let mut results = Vec::new();
        for (name, text) in totals {
            if scope.contains_key(name) {
                return Err(format!("`{name}` is in both `by` and `totals`"));
            }
            let grouping = Grouping { rows: &self.scope, keys: key.len(), totals: &mut added_up };
            let result = formula(Typer { scope: &scope, grouping: Some(grouping) }, Some(name), text)?;
            labels.resize(added_up.len(), result.0.label.clone());
            results.push((name, result));
        }
        let registers = key.len() + added_up.len();
        let labelled = added_up.into_iter().zip(labels);
        let totals =
            labelled.map(|((total, expression), label)| (total, Formula { expression, label })).collect();
        let stage = self.end_stage(End::Group { key, totals });
        self.stages.push(stage);
        self.scope = scope;
        self.registers = registers;
        for (name, result) in results {
            let stored = self.store(result);
            self.scope.insert(name.clone(), stored);
        }
        Ok(())
    }
}
