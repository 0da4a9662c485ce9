//! `anthropic`: the Messages API.

use handoff_home::Home;
use handoff_schemas::{job::Service, transcript::Role};
use serde_json::json;

use super::{
    Endpoint, ErrorResponse, SizeBounds, TOO_LONG_HINT, declined, not_understood, schema_for, set, tokens,
};
use crate::error::{CallError, ProviderError};
use crate::provider::{Completion, CompletionRequest, Provider};

pub struct Anthropic<'a>(Endpoint<'a>);

impl<'a> Anthropic<'a> {
    pub fn new(home: &'a Home, settings: &'a Service) -> Result<Self, ProviderError> {
        let mut endpoint =
            Endpoint::new(home, settings, "https://api.anthropic.com", |key| ("x-api-key", key))?;
        endpoint.headers.push(("anthropic-version", "2023-06-01".into()));
        Ok(Self(endpoint))
    }
}

impl Provider for Anthropic<'_> {
    fn complete(&mut self, request: &CompletionRequest<'_>) -> Result<Completion, CallError> {
        let settings = self.0.settings;
        let (system, turns): (Vec<_>, Vec<_>) =
            request.messages.iter().partition(|message| message.role == Role::System);
        let mut body = json!({ "model": settings.name, "max_tokens": self.0.reply_tokens_max(request), "messages": turns });
        set(&mut body, "system", system.first().map(|message| message.content.as_str()));
        let format = |schema| json!({ "format": { "type": "json_schema", "schema": schema } });
        set(&mut body, "output_config", schema_for(request, SizeBounds::Dropped).map(format));
        set(&mut body, "temperature", settings.temperature);

        let answer = self.0.call(self.0.at_root("v1/messages"), Some(&body), request.timeout, classify)?;
        // The first block may be the model's thinking.
        let blocks =
            answer["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
        let text: String = blocks.filter_map(|block| block["text"].as_str()).collect();
        let tokens =
            tokens(&answer["usage"]["input_tokens"], &answer["usage"]["output_tokens"], request, &text);
        match answer["stop_reason"].as_str() {
            Some(reason @ ("end_turn" | "max_tokens")) => {
                Ok(Completion { text, is_cut_off: reason == "max_tokens", tokens })
            }
            Some("model_context_window_exceeded") => {
                let message = "the prompt left no room for the reply".into();
                Err(ProviderError::PromptTooLong { message, hint: TOO_LONG_HINT }.costing(tokens))
            }
            Some(reason) => Err(declined(reason, tokens)),
            None => Err(not_understood("it has no `stop_reason`")),
        }
    }
}

fn classify(response: &ErrorResponse) -> CallError {
    if response.body["error"]["details"]["error_code"] == "enforced_spend_limit_reached" {
        return response.out_of_credit();
    }
    // The API has no code for this case, only these words.
    if response.message.contains("prompt is too long") {
        return response.too_long();
    }
    let should_retry = response.headers.get("x-should-retry").map(|advice| advice == "true");
    CallError { should_retry, ..response.by_status() }
}
