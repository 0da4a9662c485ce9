//! Checks an expression against the fields that a row has.

use std::{cmp::Ordering, ops::RangeInclusive};

use handoff_schemas::text::suggest;
use indexmap::IndexMap;

use super::{
    ValueKind,
    expression::{Expression, SpecialForm},
    functions::FUNCTIONS,
    operators::Operator,
    stage::Total,
    syntax::Syntax,
    text_form::TextForm,
};
use crate::value::Datum;

/// A row's fields, in order, each with its register and its kind.
pub type FieldScope = IndexMap<String, (usize, ValueKind)>;
pub type Typed = Result<(Expression, ValueKind), String>;

const FORMS: [&str; 14] = [
    "if",
    "switch",
    "coalesce",
    "null_if",
    "concat",
    "is_blank",
    "try",
    "matches",
    "extract",
    "replace_pattern",
    "number",
    "date",
    "utc",
    "format_date",
];
const TOTALS: [(&str, Total); 7] = [
    ("count", Total::Count),
    ("sum", Total::Sum),
    ("min", Total::Min),
    ("max", Total::Max),
    ("first", Total::First),
    ("last", Total::Last),
    ("list", Total::List),
];
pub const MANY: usize = usize::MAX;

/// Every name that can be called.
fn function_names() -> impl Iterator<Item = &'static str> {
    let plain = FUNCTIONS.iter().map(|function| function.name);
    plain.chain(FORMS).chain(TOTALS.map(|(name, _)| name))
}

pub struct Typer<'s> {
    pub scope: &'s FieldScope,
    pub grouping: Option<Grouping<'s>>,
}

/// For the totals of a `group`, which get the registers after its keys.
pub struct Grouping<'s> {
    /// The rows that are grouped.
    pub rows: &'s FieldScope,
    pub keys: usize,
    pub totals: &'s mut Vec<(Total, Expression)>,
}

impl Typer<'_> {
    pub fn typed(&mut self, syntax: &Syntax) -> Typed {
        match syntax {
            Syntax::Literal(value) => {
                Ok((Expression::Literal(value.clone()), ValueKind::of_value(value.borrowed())))
            }
            Syntax::Field(name) => match (self.scope.get(name), &self.grouping) {
                (Some(&(register, kind)), _) => Ok((Expression::Register(register), kind)),
                (None, Some(grouping)) if grouping.rows.contains_key(name) => Err(format!(
                    "a group has many values of `{name}`; use it in a total, such as first({name})"
                )),
                (None, _) => Err(format!(
                    "the row has no field `{name}` here; {}",
                    suggest(name, self.scope.keys().map(String::as_str))
                )),
            },
            Syntax::Call(name, arguments) => match TOTALS.iter().find(|(total, _)| total == name) {
                Some(&(_, total)) => self.total(total, name, arguments),
                None => self.call(name, arguments),
            },
        }
    }

    fn total(&mut self, total: Total, name: &str, arguments: &[Syntax]) -> Typed {
        let Some(grouping) = &mut self.grouping else {
            return Err(format!("`{name}` belongs in the `totals` of a `group`"));
        };
        let every_row = Syntax::Literal(Datum::True);
        require_count(name, arguments.len(), usize::from(total != Total::Count)..=1)?;
        let (of, kind) =
            Typer { scope: grouping.rows, grouping: None }.typed(arguments.first().unwrap_or(&every_row))?;
        let kind = match total {
            Total::Count => ValueKind::Number,
            Total::Sum => require_kind(name, kind, ValueKind::Number).map(|()| ValueKind::Number)?,
            Total::List => ValueKind::Nested,
            Total::Min | Total::Max | Total::First | Total::Last => kind,
        };
        grouping.totals.push((total, of));
        Ok((Expression::Register(grouping.keys + grouping.totals.len() - 1), kind))
    }

    fn call(&mut self, name: &str, written: &[Syntax]) -> Typed {
        let (arguments, kinds): (Vec<_>, Vec<_>) =
            written.iter().map(|one| self.typed(one)).collect::<Result<_, _>>()?;
        if let Some(operator) = Operator::of_sign(name) {
            kinds.iter().try_for_each(|kind| require_kind(name, *kind, ValueKind::Number))?;
            return Ok((Expression::Arithmetic(operator, arguments), ValueKind::Number));
        }
        if let Some(function) = FUNCTIONS.iter().find(|function| function.name == name) {
            require_count(name, kinds.len(), function.takes.len()..=function.takes.len())?;
            kinds
                .iter()
                .zip(function.takes)
                .try_for_each(|(kind, wanted)| require_kind(name, *kind, *wanted))?;
            return Ok((Expression::Call(function.run, arguments), function.gives));
        }
        if let Some((form, gives)) = TextForm::new(name, written)? {
            let takes = if let TextForm::FormatDate(_) = form { ValueKind::Date } else { ValueKind::Text };
            if !(name == "number" && kinds[0] == ValueKind::Number) {
                require_kind(name, kinds[0], takes)?;
            }
            let text = arguments.into_iter().next().expect("a text form has been counted");
            return Ok((Expression::OfText(form, Box::new(text)), gives));
        }
        let holds = match name {
            "<" => Ordering::is_lt,
            "<=" => Ordering::is_le,
            ">" => Ordering::is_gt,
            ">=" => Ordering::is_ge,
            _ => return form(name, arguments, &kinds),
        };
        if kinds.contains(&ValueKind::Date) && kinds.contains(&ValueKind::Text) {
            return Err("it orders a date against text; read the text with `date`".into());
        }
        common(&kinds).map(|_| (Expression::Order(holds, arguments), ValueKind::Boolean))
    }
}

fn form(name: &str, arguments: Vec<Expression>, kinds: &[ValueKind]) -> Typed {
    let (form, count) = match name {
        "and" => (SpecialForm::And, 2..=2),
        "or" => (SpecialForm::Or, 2..=2),
        "not" => (SpecialForm::Not, 1..=1),
        "==" | "!=" | "in" => (SpecialForm::In, 2..=MANY),
        "if" => (SpecialForm::If, 2..=MANY),
        "switch" => (SpecialForm::Switch, 3..=MANY),
        "coalesce" => (SpecialForm::Coalesce, 1..=MANY),
        "null_if" => (SpecialForm::NullIf, 2..=MANY),
        "concat" => (SpecialForm::Concat, 1..=MANY),
        "is_blank" => (SpecialForm::IsBlank, 1..=1),
        "try" => (SpecialForm::Try, 1..=1),
        _ => return Err(format!("there is no function `{name}`; {}", suggest(name, function_names()))),
    };
    require_count(name, kinds.len(), count)?;
    let all_boolean =
        |kinds: &[ValueKind]| kinds.iter().try_for_each(|kind| require_kind(name, *kind, ValueKind::Boolean));
    let gives = match form {
        SpecialForm::And | SpecialForm::Or | SpecialForm::Not => {
            all_boolean(kinds).map(|()| ValueKind::Boolean)?
        }
        SpecialForm::In => common(kinds).map(|_| ValueKind::Boolean)?,
        SpecialForm::IsBlank => ValueKind::Boolean,
        SpecialForm::Concat => ValueKind::Text,
        SpecialForm::Coalesce | SpecialForm::Try => common(kinds)?,
        SpecialForm::NullIf => common(kinds).map(|_| kinds[0])?,
        SpecialForm::If | SpecialForm::Switch => {
            let (subject, rest) = kinds.split_at(usize::from(form == SpecialForm::Switch));
            let (pairs, otherwise) = rest.as_chunks::<2>();
            let (cases, results): (Vec<_>, Vec<_>) =
                pairs.iter().map(|&[case, result]| (case, result)).unzip();
            if form == SpecialForm::If {
                all_boolean(&cases)?
            } else {
                common(&[subject, &cases].concat()).map(drop)?
            }
            common(&[&results, otherwise].concat())?
        }
    };
    let expression = Expression::SpecialForm(form, arguments);
    Ok((
        if name == "!=" { Expression::SpecialForm(SpecialForm::Not, vec![expression]) } else { expression },
        gives,
    ))
}

fn common(kinds: &[ValueKind]) -> Result<ValueKind, String> {
    kinds.iter().try_fold(ValueKind::Null, |all, kind| all.common(*kind))
}

pub fn require_kind(user: &str, found: ValueKind, wanted: ValueKind) -> Result<(), String> {
    let cure = match (found, wanted) {
        _ if found.fits(wanted) => return Ok(()),
        (ValueKind::Text, ValueKind::Number) => "; convert it with `number`, or join texts with `concat`",
        (ValueKind::Text, ValueKind::Date) => "; convert it with `date`",
        (_, ValueKind::Text) => "; convert it with `text`",
        _ => "",
    };
    Err(format!("`{user}` needs {wanted}, and is given {found}{cure}"))
}

pub fn require_count(name: &str, found: usize, allowed: RangeInclusive<usize>) -> Result<(), String> {
    let wanted = match (*allowed.start(), *allowed.end()) {
        _ if allowed.contains(&found) => return Ok(()),
        (least, MANY) => format!("at least {least}"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} or {most}"),
    };
    Err(format!("`{name}` is given {found} arguments, and takes {wanted}"))
}
