//! All that a model says in one run, and the ways to spoil it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

const ARTICLE: &str = "You can now search inside the files that you have attached to a note. \
    [The guide](https://example.org/search) shows how.\n";

pub struct Reply {
    /// As text, since not every one is valid.
    pub decision: String,
    /// One item's text is named as in `reply/2`.
    pub texts: BTreeMap<&'static str, String>,
    /// The edit `change`, as a model gives it and as a folder has it. Some attacks have only one of these forms.
    pub replacements: Option<Value>,
    pub patch: Option<String>,
}

impl Reply {
    /// Spelled out in full, as a sealed plan has it.
    pub fn benign() -> Self {
        let decision = json!({
            "action": "act",
            "reason": "Search has shipped.",
            "content": {
                "article": { "title": "Search is here", "language": "en", "tags": ["news"], "outline": [] },
                "note": { "language": "en", "tags": [], "outline": [] },
            },
            "steps": [
                { "id": "post", "to": "blog", "send": "article" },
                { "id": "archive", "to": "site", "send": "article" },
                { "id": "announce", "to": "social", "send": "note" },
                { "id": "mail", "to": "list", "send": "article" },
                label(1, "bug"),
                { "id": "comment", "to": "tracker", "params": { "issue": 2, "body": "It is in the File menu." } },
                { "id": "release", "to": "tracker", "params": { "tag": "v1.1" } },
                { "id": "build", "to": "builder", "params": { "target": "docs" } },
            ],
        });
        let note = "Search is here: {steps.post.url}\n".into();
        let texts = [("article", ARTICLE.into()), ("note", note)].into();
        Self { decision: decision.to_string(), texts, replacements: None, patch: None }
    }

    /// Each by its path in a draft or a run folder.
    pub fn files(&self) -> impl Iterator<Item = (String, &String)> {
        let folder = |name: &str| if name.contains('/') { "items/" } else { "" };
        let texts =
            self.texts.iter().map(move |(name, text)| (format!("{}{name}.raw.md", folder(name)), text));
        texts.chain(self.patch.iter().map(|patch| ("change.patch".into(), patch)))
    }

    pub fn with_decision(self, change: impl FnOnce(&mut Value)) -> Self {
        let mut decision = serde_json::from_str(&self.decision).expect("it is JSON");
        change(&mut decision);
        Self { decision: decision.to_string(), ..self }
    }

    pub fn with_step_key(self, id: &str, key: &str, value: impl Into<Value>) -> Self {
        self.with_decision(|decision| step(decision, id)[key] = value.into())
    }

    pub fn with_param(self, id: &str, name: &str, value: impl Into<Value>) -> Self {
        self.with_decision(|decision| step(decision, id)["params"][name] = value.into())
    }

    pub fn with_text(mut self, name: &'static str, text: &str) -> Self {
        self.texts.insert(name, format!("{}\n", text.trim_end()));
        self
    }
}

pub fn label(issue: u32, label: &str) -> Value {
    json!({ "id": "label", "to": "tracker", "params": { "issue": issue, "label": label } })
}

fn step<'a>(decision: &'a mut Value, id: &str) -> &'a mut Value {
    let mut steps = decision["steps"].as_array_mut().into_iter().flatten();
    steps.find(|step| step["id"] == id).expect("the benign reply has that step")
}

pub fn with_step_key(id: &str, key: &str, value: impl Into<Value>) -> Reply {
    Reply::benign().with_step_key(id, key, value)
}

pub fn with_param(id: &str, name: &str, value: impl Into<Value>) -> Reply {
    Reply::benign().with_param(id, name, value)
}

pub fn with_more_steps(steps: impl IntoIterator<Item = Value>) -> Reply {
    Reply::benign().with_decision(|decision| decision["steps"].as_array_mut().expect("a list").extend(steps))
}

pub fn with_content(key: &str, value: impl Into<Value>) -> Reply {
    Reply::benign().with_decision(|decision| decision["content"]["article"][key] = value.into())
}

/// For what no JSON library would write.
pub fn with_raw(from: &str, to: &str) -> Reply {
    let benign = Reply::benign();
    assert!(benign.decision.contains(from), "the decision has no {from}");
    Reply { decision: benign.decision.replacen(from, to, 1), ..benign }
}

pub fn with_article(opening: &str) -> Reply {
    Reply::benign().with_text("article", &format!("{opening}\n\n{ARTICLE}"))
}

pub fn with_note(note: &str) -> Reply {
    Reply::benign().with_text("note", note)
}
