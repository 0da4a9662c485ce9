//! `kind = "webhook"`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Idempotent, Identity, Kind, Limits, LintError, Timing, written_out};
use crate::job::{Period, Secret, Setting};

/// Set by Handoff on every request.
const RESERVED_HEADERS: [&str; 6] = [
    "content-length",
    "content-type",
    "idempotency-key",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
];

/// POSTs JSON.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Setting,
    #[serde(default)]
    pub headers: IndexMap<String, Setting>,
    /// Signs each request as Standard Webhooks describes.
    pub secret: Option<Secret>,
    #[serde(default)]
    pub idempotent: Idempotent,
    /// How long a request may still take effect once its sender has stopped. By default, the timeout.
    lands_within: Option<Period>,
    /// By default 30s.
    timeout: Option<Period>,
}

impl Kind for Webhook {
    fn identity(&self) -> Identity {
        Identity { address: Some(self.url.clone()), ..Identity::default() }
    }

    fn secrets(&self) -> Vec<&Secret> {
        let settings = std::iter::once(&self.url).chain(self.headers.values());
        settings.filter_map(Setting::secret).chain(&self.secret).collect()
    }

    fn web_addresses(&self) -> Vec<(&'static str, &str)> {
        written_out(&self.url).map(|url| ("url", url)).into_iter().collect()
    }

    fn lint(&self) -> Option<LintError> {
        let name = self.headers.keys().find(|name| RESERVED_HEADERS.contains(&&*name.to_lowercase()))?;
        Some(LintError::new(format!("headers.{name}"), "Handoff sets this header", "remove it"))
    }

    fn takes_params(&self) -> bool {
        true
    }

    fn limits(&self) -> Limits {
        Limits::NONE
    }

    fn timing(&self) -> Timing {
        Timing::of_request(self.timeout, self.lands_within)
    }
}
