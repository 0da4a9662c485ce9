//! The keys of a job and of `handoff.toml`, from the schemas that editors are given.

use handoff_schemas::{json, json_schema};
use serde_json::Value;

use crate::{as_markdown, table};

const OPENING: &str = r#"# Job keys

Every key of `jobs/NAME.toml` and `handoff.toml`. [The job file](../job-file.md) has the rules and the limits.

| value | is |
| --- | --- |
"#;

/// The types that have a word of their own: the schema's name, that word, and what it means.
const TYPES: [(&str, &str, &str); 6] = [
    ("Argv", "command", r#"A program and its arguments, such as `["git", "log"]`. No shell reads them."#),
    ("Language", "language", r#"Such as `"en"`, `"es"` or `"pt-BR"`."#),
    ("Mailbox", "mailbox", r#"`"news@example.org"` or `"News <news@example.org>"`."#),
    ("Name", "name", "Up to 64 ASCII letters, digits, `-` and `_`."),
    ("Period", "period", r#"Such as `"30s"`, `"5m"` or `"3d"`."#),
    (
        "Secret",
        "secret",
        r#"`{ env = "NAME" }`, `{ file = "PATH" }`, `{ credential = "NAME" }` or `{ command = ["PROGRAM"] }`."#,
    ),
];

/// The keys that have a section of their own: the key, its heading, and the schema's name for one such table.
const SECTIONS: [(&str, &str, &str); 5] = [
    ("model", "[model]", "Model"),
    ("inputs", "[inputs.NAME]", "Input"),
    ("artifacts", "[artifacts.NAME]", "Artifact"),
    ("destinations", "[destinations.NAME]", "Destination"),
    ("steps", "[[steps]]", "Step"),
];

pub(crate) fn page() -> String {
    let read = |file: &str| {
        let found = json_schema::all().into_iter().find(|(name, _)| *name == file);
        Schema(json::to_value(&found.expect("the schema exists").1))
    };
    let job = read("job.schema.json");
    let shared = read("handoff.schema.json");
    let mut page = OPENING.to_owned();
    page.extend(TYPES.map(|(_, word, meaning)| format!("| {word} | {meaning} |\n")));
    page += &format!("\n## A job's top level\n{}", job.keys(&job.0));
    for (_, heading, name) in SECTIONS {
        page += &format!("\n## `{heading}`\n{}", job.section(&job.0["$defs"][name]));
    }
    page + &format!("\n## `handoff.toml`\n{}", shared.keys(&shared.0))
}

struct Schema(Value);

impl Schema {
    /// One table of keys, or one for each `kind` or `provider`. Those that have the same keys share theirs.
    fn section(&self, node: &Value) -> String {
        let Some(variants) = node["oneOf"].as_array() else {
            return paragraph(&description(node)) + &self.keys(node);
        };
        let groups = variants.chunk_by(|one, other| self.keys(one) == self.keys(other)).map(|group| {
            let tags = group.iter().flat_map(properties).filter(|(_, value)| is_tag(value));
            let tags: Vec<_> = tags.map(|(key, value)| format!("`{key} = {}`", value["const"])).collect();
            let mut about: Vec<_> = group.iter().map(description).collect();
            about.dedup();
            format!("\n### {}\n{}{}", tags.join(", "), paragraph(&about.join(" Or: ")), self.keys(&group[0]))
        });
        groups.collect()
    }

    fn keys(&self, node: &Value) -> String {
        table(["key", "value", "meaning"], &self.rows("", node))
    }

    fn rows(&self, prefix: &str, table: &Value) -> Vec<[String; 3]> {
        let mut rows = Vec::new();
        for (key, node) in properties(table).filter(|(_, node)| !is_tag(node)) {
            let name = format!("`{prefix}{key}`");
            let section = SECTIONS.iter().find(|(own, ..)| own == key && table.get("$defs").is_some());
            if let Some((_, heading, _)) = section {
                rows.push([name, format!("see `{heading}`"), description(node)]);
                continue;
            }
            if key == "judge" {
                rows.push([name, "the keys of `[model]`, and `prompt`".into(), description(node)]);
                continue;
            }
            let is_required = items(&table["required"]).any(|required| required == key);
            rows.push([name, self.spell(node), self.meaning(node, is_required)]);
            for choice in self.choices(node) {
                let inner = match entry(choice) {
                    Some(entry) => {
                        self.choices(entry).into_iter().map(|one| (format!("{key}.NAME"), one)).collect()
                    }
                    None => vec![(key.clone(), choice)],
                };
                let inner = inner.iter().flat_map(|(key, one)| self.rows(&format!("{prefix}{key}."), one));
                // The row above already names every inner key.
                rows.extend(inner.filter(|[.., meaning]| !meaning.is_empty()));
            }
        }
        rows
    }

    /// The plain forms that a value may take. A type that has a word of its own is not looked into.
    fn choices<'a>(&'a self, node: &'a Value) -> Vec<&'a Value> {
        match (self.target(node), node.get("anyOf").or(node.get("oneOf"))) {
            (Some(target), _) if word(node).is_none() => self.choices(target),
            (_, Some(choices)) => items(choices).flat_map(|choice| self.choices(choice)).collect(),
            _ if node["type"] == "null" => Vec::new(),
            _ => vec![node],
        }
    }

    fn target(&self, node: &Value) -> Option<&Value> {
        self.0.pointer(node["$ref"].as_str()?.strip_prefix('#')?)
    }

    fn spell(&self, node: &Value) -> String {
        let spell_one = |choice: &Value| {
            let values = items(&choice["enum"]).chain(choice.get("const")).map(|value| format!("`{value}`"));
            let values: Vec<_> = values.chain(word(choice).map(str::to_owned)).collect();
            let keys: Vec<_> = properties(choice).map(|(key, _)| key.as_str()).collect();
            let kind = choice["type"].as_str().or(choice["type"][0].as_str()).unwrap_or_default();
            vec![match (kind, entry(choice)) {
                _ if !values.is_empty() => return values,
                _ if !keys.is_empty() => format!("`{{ {} }}`", keys.join(", ")),
                ("object", Some(entry)) => format!("table of {}", grouped(self.spell(entry))),
                ("array", _) => format!("list of {}", grouped(self.spell(&choice["items"]))),
                ("object", None) => "table".into(),
                ("string", _) => "text".into(),
                ("", _) => "any value".into(),
                (kind, _) => kind.into(),
            }]
        };
        self.choices(node).into_iter().flat_map(spell_one).collect::<Vec<_>>().join(" or ")
    }

    fn meaning(&self, node: &Value, is_required: bool) -> String {
        let own = Some(description(node)).filter(|text| !text.is_empty());
        let of_type = self.target(node).filter(|_| word(node).is_none()).map(description);
        let mut sentences: Vec<_> =
            is_required.then(|| "Required.".into()).into_iter().chain(own.or(of_type)).collect();
        let values =
            self.choices(node).into_iter().flat_map(|one| self.choices(one.get("items").unwrap_or(one)));
        let explained = values.filter(|value| value.get("const").is_some() && !description(value).is_empty());
        sentences.extend(explained.map(|value| format!("`{}`: {}", value["const"], description(value))));
        let default = node.get("default").map(Value::to_string);
        let is_worth_saying =
            |value: &String| !["[]", "{}", "\"\"", "false", "null"].contains(&value.as_str());
        sentences.extend(default.filter(is_worth_saying).map(|value| format!("By default `{value}`.")));
        sentences.join(" ").trim().into()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn properties(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table["properties"].as_object().into_iter().flatten()
}

/// What each value must be, in a table whose keys the user names.
fn entry(table: &Value) -> Option<&Value> {
    let named = table["patternProperties"].as_object().and_then(|patterns| patterns.values().next());
    named.or(table.get("additionalProperties").filter(|entry| entry.is_object()))
}

fn is_tag(node: &Value) -> bool {
    node.get("const").is_some()
}

fn word(node: &Value) -> Option<&'static str> {
    let name = node["$ref"].as_str()?.rsplit('/').next()?;
    TYPES.iter().find(|(own, ..)| *own == name).map(|(_, word, _)| *word)
}

fn description(node: &Value) -> String {
    as_markdown(node["description"].as_str().unwrap_or_default())
}

fn grouped(types: String) -> String {
    if types.contains(" or ") { format!("({types})") } else { types }
}

fn paragraph(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\n{text}\n") }
}
