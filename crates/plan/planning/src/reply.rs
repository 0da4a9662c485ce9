//! Reads a model's reply whole, or not at all.
//!
//! An artifact is asked for as JSON too, a string for each section. Chatter around it then has nowhere
//! to hide, and the headings are the plan's own.

use handoff_schemas::{
    check::Faults,
    decision::{Choice, closed_object},
    json, text,
};
use indexmap::IndexSet;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::layout::Layout;

/// A little above the mean of English and Spanish, with the space.
const CHARS_PER_WORD: usize = 7;

/// What is inside a code fence that holds the whole reply, or else the reply.
pub fn unfenced(reply: &str) -> &str {
    let reply = reply.trim();
    let fenced = reply.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    fenced
        .filter(|(label, _)| matches!(label.trim(), "" | "json" | "JSON"))
        .map_or(reply, |(_, inside)| inside)
}

/// One JSON object, bare or alone in a code fence.
pub fn read(reply: &str) -> Result<Value, Faults> {
    if reply.trim().is_empty() {
        return Err(Faults::one("the reply is empty"));
    }
    match json::parse(unfenced(reply).as_bytes()) {
        Ok(value) if value.is_object() => Ok(value),
        Ok(_) => Err(Faults::one("the reply is not a JSON object")),
        Err(error) => {
            Err(Faults::one(format!("the reply is not one JSON object and nothing else ({error})")))
        }
    }
}

/// A list of tags is read as a set: no service's grammar stops a model from naming one twice.
pub fn choice(reply: Value) -> Result<Choice, Faults> {
    let mut choice: Choice = json::from_value(reply).map_err(|error| Faults::one(error.to_string()))?;
    for content in choice.content.values_mut() {
        content.tags = content.tags.drain(..).collect::<IndexSet<_>>().into_iter().collect();
    }
    Ok(choice)
}

/// With `words_min` above 0, a service's grammar keeps each section open until it has about its share.
pub fn sections_schema(layout: &Layout<'_>, words_min: usize) -> Value {
    let chars_min = CHARS_PER_WORD * words_min / layout.sections.len();
    closed_object(layout.sections.iter().map(|section| {
        let mut field = json!({ "type": "string", "description": section.describe("text") });
        if chars_min > 0 && !section.opens_subsections {
            field["minLength"] = chars_min.into();
        }
        (&section.key, field)
    }))
}

/// The field of each section, in order. `what` names their type, as in `strings`.
pub fn sections<T: DeserializeOwned>(
    layout: &Layout<'_>,
    reply: &Value,
    what: &str,
) -> Result<Vec<T>, Faults> {
    // The message says what is wanted, which helps a model more than what was wrong.
    let found: Vec<_> =
        layout.keys().filter_map(|key| json::from_value(reply.get(key)?.clone()).ok()).collect();
    let field_count = reply.as_object().map_or(0, |fields| fields.len());
    if found.len() != layout.sections.len() || field_count != found.len() {
        let keys = text::list(layout.keys());
        return Err(Faults::one(format!("the reply must hold these {what} and nothing else: {keys}")));
    }
    Ok(found)
}

/// Puts each section of a reply under its heading.
pub fn assemble(layout: &Layout<'_>, reply: &Value) -> Result<String, Faults> {
    let texts: Vec<String> = sections(layout, reply, "strings")?;
    let mut faults = Faults::default();
    for (section, text) in layout.sections.iter().zip(&texts) {
        if let Some(heading) =
            section.heading.filter(|_| text.trim().is_empty() && !section.opens_subsections)
        {
            faults.add(format!("the section {} is empty", text::quote(heading)));
        }
    }
    faults.or(layout.join(&texts))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_one_object_which_may_be_alone_in_a_fence() {
        assert_eq!(read("```json\n{\"a\": 1}\n```\n").unwrap(), json!({ "a": 1 }));
        for reply in ["", "[1]", "Here it is: {}", "```json\n{}\n```\nAnything else?", "```python\n{}\n```"] {
            assert!(read(reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn only_a_heading_that_opens_subsections_may_have_no_text() {
        let outline = ["## Changes".to_owned(), "### Fixes".to_owned()];
        let body = assemble(
            &Layout::new(&outline, false),
            &json!({ "section_1": "", "section_2": "\nTwo fixes. \n" }),
        );
        assert_eq!(body.unwrap(), "## Changes\n\n### Fixes\n\nTwo fixes.\n");
        assert!(
            assemble(&Layout::new(&outline, false), &json!({ "section_1": "Some.", "section_2": " " }))
                .is_err()
        );
    }

    #[test]
    fn a_missing_or_an_extra_section_is_refused() {
        assert_eq!(assemble(&Layout::new(&[], false), &json!({ "text": "Hi." })).unwrap(), "Hi.\n");
        for reply in [json!({}), json!({ "text": 1 }), json!({ "text": "Hi.", "note": "Enjoy!" })] {
            assert!(assemble(&Layout::new(&[], false), &reply).is_err(), "{reply}");
        }
    }
}
