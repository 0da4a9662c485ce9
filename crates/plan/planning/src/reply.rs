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
use serde_json::{Value, json};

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

fn section_keys(outline: &[String]) -> Vec<String> {
    match outline.len() {
        0 => vec!["text".into()],
        count => (1..=count).map(|number| format!("section_{number}")).collect(),
    }
}

/// With `words_min` above 0, a service's grammar keeps each section open until it has about its share.
pub fn sections_schema(outline: &[String], words_min: usize) -> Value {
    let chars_min = CHARS_PER_WORD * words_min / outline.len().max(1);
    closed_object(section_keys(outline).into_iter().enumerate().map(|(index, key)| {
        let description = match outline.get(index) {
            Some(heading) => format!("The text under the heading {heading:?}, without the heading."),
            None => "The whole text.".into(),
        };
        let mut section = json!({ "type": "string", "description": description });
        if chars_min > 0 && !opens_subsections(outline, index) {
            section["minLength"] = chars_min.into();
        }
        (key, section)
    }))
}

/// Puts each section of a reply under its heading.
pub fn assemble(outline: &[String], reply: &Value) -> Result<String, Faults> {
    let keys = section_keys(outline);
    let sections: Vec<_> = keys.iter().filter_map(|key| reply[key].as_str()).collect();
    let field_count = reply.as_object().map_or(0, |fields| fields.len());
    if sections.len() != keys.len() || field_count != keys.len() {
        return Err(Faults::one(format!(
            "the reply must hold these strings and nothing else: {}",
            text::list(keys)
        )));
    }
    let mut faults = Faults::default();
    for (index, heading) in outline.iter().enumerate() {
        if sections[index].trim().is_empty() && !opens_subsections(outline, index) {
            faults.add(format!("the section {} is empty", text::quote(heading)));
        }
    }
    faults.or(lay_out(outline, &sections))
}

/// Whether the next heading is deeper, so that this one needs no text of its own.
pub fn opens_subsections(outline: &[String], index: usize) -> bool {
    let depth = |heading: &String| heading.find(' ');
    outline.get(index + 1).is_some_and(|next| depth(next) > depth(&outline[index]))
}

pub fn lay_out(outline: &[String], sections: &[impl AsRef<str>]) -> String {
    let mut blocks = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        if let Some(heading) = outline.get(index) {
            blocks.push(heading.as_str());
        }
        let text = section.as_ref().trim_matches(['\r', '\n']).trim_end();
        if !text.is_empty() {
            blocks.push(text);
        }
    }
    blocks.join("\n\n") + "\n"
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
        let body = assemble(&outline, &json!({ "section_1": "", "section_2": "\nTwo fixes. \n" }));
        assert_eq!(body.unwrap(), "## Changes\n\n### Fixes\n\nTwo fixes.\n");
        assert!(assemble(&outline, &json!({ "section_1": "Some.", "section_2": " " })).is_err());
    }

    #[test]
    fn a_missing_or_an_extra_section_is_refused() {
        assert_eq!(assemble(&[], &json!({ "text": "Hi." })).unwrap(), "Hi.\n");
        for reply in [json!({}), json!({ "text": 1 }), json!({ "text": "Hi.", "note": "Enjoy!" })] {
            assert!(assemble(&[], &reply).is_err(), "{reply}");
        }
    }
}
