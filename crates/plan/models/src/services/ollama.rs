//! `ollama`: its own chat API, the only one in which it can be told never to shorten a prompt.

use handoff_home::Home;
use handoff_schemas::job::Service;
use serde_json::json;

use super::{Endpoint, ErrorResponse, SizeBounds, bearer, declined, not_understood, schema_for, set, tokens};
use crate::error::{CallError, ProviderError};
use crate::provider::{Completion, CompletionRequest, Provider};

pub struct Ollama<'a>(Endpoint<'a>);

impl<'a> Ollama<'a> {
    pub fn new(home: &'a Home, settings: &'a Service) -> Result<Self, ProviderError> {
        Endpoint::new(home, settings, "http://127.0.0.1:11434", bearer).map(Self)
    }
}

impl Provider for Ollama<'_> {
    fn complete(&mut self, request: &CompletionRequest<'_>) -> Result<Completion, CallError> {
        let settings = self.0.settings;
        let window = settings.context_tokens.unwrap_or(16384);
        let mut options = json!({ "num_ctx": window, "num_predict": self.0.reply_tokens_max(request) });
        set(&mut options, "temperature", settings.temperature);
        set(&mut options, "seed", settings.seed);
        let body = json!({
            "model": settings.name, "messages": request.messages, "options": options,
            "format": schema_for(request, SizeBounds::Kept).unwrap_or_else(|| "json".into()),
            "stream": false, "truncate": false, "shift": false,
        });

        let answer = self.0.call(self.0.at_root("api/chat"), Some(&body), request.timeout, classify)?;
        let text = answer["message"]["content"]
            .as_str()
            .ok_or_else(|| not_understood("it has no `message`"))?
            .to_owned();
        let tokens = tokens(&answer["prompt_eval_count"], &answer["eval_count"], request, &text);
        match answer["done_reason"].as_str() {
            Some("stop") => Ok(Completion { text, is_cut_off: false, tokens }),
            // It gives no reason when it stops a model that repeats itself.
            Some("length") | None => Ok(Completion { text, is_cut_off: true, tokens }),
            Some(reason) => Err(declined(reason, tokens)),
        }
    }
}

fn classify(response: &ErrorResponse) -> CallError {
    let message = response.message.clone();
    // Ollama's errors have no code, only words.
    if message.contains("context length") || message.contains("context size") {
        let hint = "raise the model's `context_tokens`, or cut an input with `max_bytes`";
        ProviderError::PromptTooLong { message, hint }.into()
    } else if response.status == 404 {
        let hint = "fetch the model with `ollama pull`, or check `base_url`";
        ProviderError::BadRequest { message, hint }.into()
    } else {
        response.by_status()
    }
}
