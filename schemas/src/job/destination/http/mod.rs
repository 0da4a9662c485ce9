//! `kind = "http"`.

pub(super) mod lint;
pub mod template;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Idempotent, Identity, Kind, Limits, LintError, Timing, written_out};
use crate::{
    Name,
    job::{Period, Secret, Setting, Step},
    json,
    placeholder::{self, Placeholder},
};

/// Calls any JSON or form API. Its templates may hold {PARAM}, {body}, {title}, {tags}, {key} and {steps.ID.url}.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    #[serde(default)]
    pub method: Method,
    /// A placeholder is one path segment or one query value.
    pub url: Setting,
    #[serde(default)]
    pub headers: IndexMap<String, Setting>,
    /// The body, as JSON. A string that is one placeholder takes that value's type.
    pub json: Option<Value>,
    /// The body, as a form.
    pub form: Option<IndexMap<String, Value>>,
    /// A JSON Pointer to the effect's address in the reply.
    pub result_url: Option<String>,
    #[serde(default)]
    pub idempotent: Idempotent,
    /// The header that carries the effect's key. With `idempotent`, by default Idempotency-Key.
    idempotency_header: Option<String>,
    /// A GET that says whether the effect is there.
    pub probe: Option<Probe>,
    /// How long a request may still take effect once its sender has stopped. By default, the timeout.
    lands_within: Option<Period>,
    /// By default 30s.
    timeout: Option<Period>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Method {
    #[default]
    Post,
    Put,
    Patch,
    Delete,
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Probe {
    pub url: String,
    /// A JSON Pointer to a list, which is empty if the effect is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    /// The statuses that mean that it is absent, such as 404.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<u16>,
}

impl Http {
    /// The placeholders that are not parameters.
    pub(super) const OWN_NAMES: [&str; 4] = ["body", "title", "tags", "key"];

    pub fn idempotency_header(&self) -> Option<&str> {
        let by_default = (self.idempotent != Idempotent::default()).then_some("Idempotency-Key");
        self.idempotency_header.as_deref().or(by_default)
    }

    /// Whether the request itself, and not only the probe, has `{name}`.
    pub fn sends(&self, name: &str) -> bool {
        self.sent_templates().into_iter().any(|text| template::names(text).any(|found| *found == *name))
    }

    /// Whether the request carries the effect's key, in a template or in a header of its own.
    pub fn sends_key(&self) -> bool {
        self.sends("key") || self.idempotency_header().is_some()
    }

    /// Each placeholder of the request and of the probe.
    pub(super) fn placeholders(&self) -> Vec<Placeholder> {
        let templates = self.sent_templates().into_iter().chain(self.probe.iter().map(|probe| &*probe.url));
        templates.flat_map(placeholder::find_in_request).map(|(_, found)| found).collect()
    }

    fn sent_templates(&self) -> Vec<&str> {
        let mut templates: Vec<_> =
            std::iter::once(&self.url).chain(self.headers.values()).filter_map(written_out).collect();
        for value in self.json.iter().chain(self.form.iter().flat_map(IndexMap::values)) {
            template::collect_strings(value, &mut templates);
        }
        templates
    }

    fn addresses(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let own = written_out(&self.url).map(|url| ("url", url));
        own.into_iter().chain(self.probe.iter().map(|probe| ("probe.url", &*probe.url)))
    }
}

impl Kind for Http {
    fn identity(&self) -> Identity {
        let headers = self
            .headers
            .iter()
            .filter_map(|(name, value)| Some((format!("headers.{name}"), written_out(value)?.to_owned())));
        // The order of a table's keys means nothing.
        let sorted = |mut value: Value| {
            value.sort_all_objects();
            value.to_string()
        };
        let settings = [
            ("method", Some(self.method.to_string())),
            // A retry under another header, or under the first one ever, would not be known for a repeat.
            ("idempotency_header", self.idempotency_header().map(str::to_owned)),
            ("json", self.json.clone().map(sorted)),
            ("form", self.form.as_ref().map(|form| sorted(json::to_value(form)))),
            ("probe", self.probe.as_ref().map(|probe| sorted(json::to_value(probe)))),
        ];
        let settings = settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        Identity {
            address: Some(self.url.clone()),
            env: settings.chain(headers).collect(),
            ..Identity::default()
        }
    }

    fn secrets(&self) -> Vec<&Secret> {
        std::iter::once(&self.url).chain(self.headers.values()).filter_map(Setting::secret).collect()
    }

    fn lint(&self) -> Option<LintError> {
        lint::settings(self).err()
    }

    fn lint_step(&self, step: &Step, sends_article: bool) -> Option<LintError> {
        lint::step(self, step, sends_article).err()
    }

    fn takes_params(&self) -> bool {
        true
    }

    fn takes_param(&self, name: &str) -> bool {
        self.sends(name)
    }

    fn drops_title(&self) -> bool {
        !self.sends("title")
    }

    fn step_placeholders(&self) -> Vec<Placeholder> {
        let is_own = |found: &Placeholder| matches!(found, Placeholder::Param(name) if Self::OWN_NAMES.contains(&&**name));
        self.placeholders().into_iter().filter(|found| !is_own(found)).collect()
    }

    fn params_fault(&self, params: &BTreeMap<Name, Value>) -> Option<String> {
        // What is not a parameter is allowed only where any value of it is safe.
        let value_of = |found: &Placeholder| match found {
            Placeholder::Param(name) if let Some(value) = params.get(name) => Some(value.clone()),
            _ => Some("x".into()),
        };
        let in_addresses = self.addresses().map(|(_, url)| template::url(url, &value_of));
        let in_headers =
            self.headers.values().filter_map(written_out).map(|text| template::header(text, &value_of));
        in_addresses.chain(in_headers).find_map(Result::err)
    }

    fn limits(&self) -> Limits {
        Limits::NONE
    }

    fn timing(&self) -> Timing {
        Timing::of_request(self.timeout, self.lands_within)
    }
}
