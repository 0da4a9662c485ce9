//! What a capable model replies for a text with `sources`: for each section, the passages to quote or its own blocks.

use std::collections::HashSet;

use handoff_schemas::{check::Faults, decision::closed_object, job::Sources, text::quote};
use serde_json::{Value, json};

use super::{CitedBlock, Composer};
use crate::{artifact::UncheckedText, reply};

/// Beyond this, a service is not given the ids to enforce. A wrong one is then refused afterwards.
const IDS_LISTED_MAX: usize = 200;

/// A reply as a text, with what had to be left out of it.
pub(crate) struct Assembled {
    pub text: UncheckedText,
    /// Picks that name no passage. The model is asked to mend them.
    pub unknown: Vec<String>,
    /// Picks that cannot be quoted safely. They are no fault of the model's.
    pub unusable: Vec<String>,
}

impl Composer<'_> {
    /// The schema that the prompt shows, and the one that a service enforces.
    pub fn schemas(&self) -> (Value, Value) {
        let any_id = json!({ "type": "string" });
        let ids: Vec<_> = self.context.passages.all().take(IDS_LISTED_MAX + 1).map(|it| it.id()).collect();
        let known_id = if ids.len() > IDS_LISTED_MAX {
            any_id.clone()
        } else {
            json!({ "type": "string", "enum": ids })
        };
        (self.schema(&any_id), self.schema(&known_id))
    }

    fn schema(&self, id: &Value) -> Value {
        let (what, item) = if self.is_quoted() {
            ("ids of the passages", id.clone())
        } else {
            let sources = json!({ "type": "array", "items": id, "minItems": 1 });
            ("blocks", closed_object([("sources", sources), ("text", json!({ "type": "string" }))]))
        };
        closed_object(self.layout.sections.iter().map(|section| {
            (&section.key, json!({ "type": "array", "description": section.describe(what), "items": item }))
        }))
    }

    pub fn assemble(&self, reply: &Value) -> Result<Assembled, Faults> {
        let (mut unknown, mut unusable) = (Vec::new(), Vec::new());
        let sections: Vec<Vec<CitedBlock>> = if self.is_quoted() {
            let picks: Vec<Vec<String>> = reply::sections(&self.layout, reply, "lists of passage ids")?;
            let (mut picked, mut said) = (HashSet::new(), HashSet::new());
            let mut block = |section, id: &String| {
                let Some(passage) = picked.insert(id.clone()).then(|| self.context.passages.get(id))? else {
                    unknown.push(format!("there is no passage {}", quote(id)));
                    return None;
                };
                let Some(quotation) = self.quotation(&passage) else {
                    unusable.push(format!("{id} cannot be quoted within the job's limits, and is left out"));
                    return None;
                };
                said.insert(quotation.clone()).then(|| self.block(section, &quotation, &passage))
            };
            let sections = self.layout.sections.iter().zip(&picks);
            sections.map(|(section, ids)| ids.iter().filter_map(|id| block(section, id)).collect()).collect()
        } else {
            reply::sections(&self.layout, reply, r#"lists of {"sources": […], "text": "…"}"#)?
        };
        Ok(Assembled { text: self.compose(&sections), unknown, unusable })
    }

    pub fn is_quoted(&self) -> bool {
        self.artifact.rules().sources == Sources::Quoted
    }
}
