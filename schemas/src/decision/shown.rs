//! The values that a parameter's `from` takes out of an input.

use serde_json::Value;

use crate::{
    Code, Problem,
    check::Inputs,
    job::{Job, Param},
    json,
    text::quote,
};

const KEYS_LISTED_MAX: usize = 10;

/// The values of an input that the model was shown: its lines, or one field of its JSON items.
pub fn shown_values(from: &str, field: Option<&str>, inputs: &Inputs) -> Result<Vec<Value>, String> {
    let Some(field) = field else { return Ok(lines(text_of(from, inputs)).map(Value::from).collect()) };
    Ok(items(from, inputs)?.iter().filter_map(|item| item.pointer(field)).cloned().collect())
}

/// Fails if a `field` is in no item of an input that has some. An optional step would never be offered,
/// and every run would be a healthy skip.
pub fn require_matches(job: &Job, inputs: &Inputs) -> Result<(), Problem> {
    for (index, step) in job.steps.iter().enumerate() {
        for (name, param) in &step.params {
            if let Some(Unmatched { cause, hint }) = unmatched(param, inputs) {
                let place = format!("jobs/{}.toml: `steps[{index}].params.{name}`", job.name);
                return Err(Problem::new(
                    Code::InputFailed,
                    format!("{place}: {cause}. No model was called"),
                    hint,
                ));
            }
        }
    }
    Ok(())
}

pub struct Unmatched {
    pub cause: String,
    pub hint: String,
}

/// Why a `from` offers no value, if its input has items and its `field` is in none of them.
pub fn unmatched(param: &Param, inputs: &Inputs) -> Option<Unmatched> {
    let Param::Shown { from, field: Some(field) } = param else { return None };
    // An input that is not JSON has an error of its own, from `shown_values`.
    let items = items(from, inputs).ok()?;
    if items.iter().any(|item| item.pointer(field).is_some()) {
        return None;
    }
    let first = items.iter().find(|item| item.as_object().is_none_or(|fields| !fields.is_empty()))?;
    let advice = match first.as_object() {
        Some(fields) => {
            let keys: Vec<_> = fields.keys().take(KEYS_LISTED_MAX).map(|key| quote(key)).collect();
            format!("the first has {}", keys.join(", "))
        }
        None => r#"for the whole item, write field = """#.into(),
    };
    Some(Unmatched {
        cause: format!("the pointer {} matches nothing in `{from}`, which is not empty", quote(field)),
        hint: format!(
            "fix `field`, which starts at each item; {advice}. If the list is inside an object, or only some \
             items are wanted, set the input's `select` or `where`. An input with `fields` must list it there"
        ),
    })
}

fn items(from: &str, inputs: &Inputs) -> Result<Vec<Value>, String> {
    let text = text_of(from, inputs);
    match json::parse(text.as_bytes()) {
        Ok(Value::Array(items)) => Ok(items),
        Ok(item) => Ok(vec![item]),
        Err(error) => {
            let json_lines: Result<_, _> = lines(text).map(|line| json::parse(line.as_bytes())).collect();
            json_lines.map_err(|_| format!("`{from}` is neither JSON nor JSON Lines: {error}"))
        }
    }
}

fn text_of<'a>(from: &str, inputs: &'a Inputs) -> &'a str {
    from.strip_prefix("inputs.").and_then(|name| inputs.get(name)).map_or("", String::as_str)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}
