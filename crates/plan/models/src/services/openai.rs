//! `openai`: the Chat Completions API, as OpenAI, llama.cpp and many others serve it.

use handoff_home::Home;
use handoff_schemas::{
    job::{Service, TokensField},
    transcript::Tokens,
};
use serde_json::{Value, json};

use super::{Endpoint, ErrorResponse, SizeBounds, bearer, declined, not_understood, schema_for, set, tokens};
use crate::error::{CallError, ProviderError};
use crate::provider::{Completion, CompletionRequest, Provider};

/// These come as 429, and waiting does not cure them.
const OUT_OF_CREDIT: [&str; 5] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
];
const TOO_LONG: [&str; 2] = ["context_length_exceeded", "exceed_context_size_error"];

pub struct OpenAi<'a>(Endpoint<'a>);

impl<'a> OpenAi<'a> {
    pub fn new(home: &'a Home, settings: &'a Service) -> Result<Self, ProviderError> {
        Endpoint::new(home, settings, "https://api.openai.com/v1", bearer).map(Self)
    }

    /// OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores the other.
    fn tokens_field(&self) -> &'static str {
        let is_openai = self
            .0
            .base
            .host_str()
            .is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"));
        match (self.0.settings.tokens_field, is_openai) {
            (Some(TokensField::MaxCompletionTokens), _) | (None, true) => "max_completion_tokens",
            (Some(TokensField::MaxTokens), _) | (None, false) => "max_tokens",
        }
    }

    /// Through this API, Ollama drops what does not fit its window and still answers 200.
    fn require_whole_prompt(
        &self,
        request: &CompletionRequest<'_>,
        counted: Tokens,
    ) -> Result<(), CallError> {
        let name = &self.0.settings.name;
        // If Ollama does not say what it has loaded, its default window is assumed.
        let loaded = self
            .0
            .call(self.0.at_root("api/ps"), None, request.timeout, ErrorResponse::by_status)
            .unwrap_or_default();
        let is_ours = |model: &&Value| model["name"] == *name || model["name"] == format!("{name}:latest");
        let ours = loaded["models"].as_array().into_iter().flatten().find(is_ours);
        let window = ours.and_then(|model| model["context_length"].as_u64()).unwrap_or(4096);
        // The count is of what was left after any cut, so a cautious estimate stands beside it.
        let prompt = counted.prompt.max(Tokens::estimate(request.messages, "").prompt * 4 / 3);
        if prompt.saturating_add(counted.reply) < window {
            return Ok(());
        }
        let message = format!(
            "this is Ollama, with a window of {window} tokens, and it may have cut a prompt of about {prompt}"
        );
        let hint =
            r#"use provider = "ollama", which never cuts, or raise OLLAMA_CONTEXT_LENGTH on the server"#;
        Err(ProviderError::PromptTooLong { message, hint }.costing(counted))
    }
}

impl Provider for OpenAi<'_> {
    fn complete(&mut self, request: &CompletionRequest<'_>) -> Result<Completion, CallError> {
        let settings = self.0.settings;
        let mut body = json!({ "model": settings.name, "messages": request.messages });
        body[self.tokens_field()] = self.0.reply_tokens_max(request).into();
        let bounds = if settings.name.starts_with("ft:") { SizeBounds::Dropped } else { SizeBounds::Kept };
        // llama.cpp accepts a flat form too, and then ignores the schema.
        let format = |schema| json!({ "type": "json_schema", "json_schema": { "name": "reply", "strict": true, "schema": schema } });
        set(&mut body, "response_format", schema_for(request, bounds).map(format));
        set(&mut body, "temperature", settings.temperature);
        set(&mut body, "seed", settings.seed);

        let answer = self.0.call(self.0.below("chat/completions"), Some(&body), request.timeout, classify)?;
        let choice = &answer["choices"][0];
        let usage = &answer["usage"];
        let text = choice["message"]["content"].as_str().unwrap_or_default().to_owned();
        let tokens = tokens(&usage["prompt_tokens"], &usage["completion_tokens"], request, &text);
        if answer["system_fingerprint"] == "fp_ollama" {
            self.require_whole_prompt(request, tokens)?;
        }
        if let Some(refusal) = choice["message"]["refusal"].as_str().filter(|refusal| !refusal.is_empty()) {
            return Err(declined(refusal, tokens));
        }
        match choice["finish_reason"].as_str() {
            Some(reason @ ("stop" | "length")) => {
                Ok(Completion { text, is_cut_off: reason == "length", tokens })
            }
            Some(reason) => Err(declined(reason, tokens)),
            None => Err(not_understood("it has no `finish_reason`")),
        }
    }
}

fn classify(response: &ErrorResponse) -> CallError {
    let error = &response.body["error"];
    let is_one_of =
        |codes: &[&str]| codes.iter().any(|code| error["type"] == *code || error["code"] == *code);
    if is_one_of(&OUT_OF_CREDIT) {
        response.out_of_credit()
    } else if is_one_of(&TOO_LONG) {
        response.too_long()
    } else {
        response.by_status()
    }
}
