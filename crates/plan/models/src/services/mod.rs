//! Models behind an HTTP API, and what their APIs share.

mod anthropic;
mod endpoint;
mod error_response;
mod ollama;
mod openai;
mod portable;

pub use anthropic::Anthropic;
use endpoint::{Endpoint, bearer};
use error_response::{ErrorResponse, TOO_LONG_HINT};
use handoff_schemas::{text::shorten, transcript::Tokens};
pub use ollama::Ollama;
pub use openai::OpenAi;
use portable::SizeBounds;
use serde_json::Value;

use crate::error::{CallError, ProviderError};
use crate::provider::CompletionRequest;

fn schema_for(request: &CompletionRequest<'_>, bounds: SizeBounds) -> Option<Value> {
    portable::portable(request.schema()?, bounds)
}

fn not_understood(cause: &str) -> CallError {
    ProviderError::BadResponse(cause.into()).into()
}

fn declined(reason: &str, tokens: Tokens) -> CallError {
    ProviderError::Declined(shorten(reason, 300)).costing(tokens)
}

fn tokens(prompt: &Value, reply: &Value, request: &CompletionRequest<'_>, text: &str) -> Tokens {
    let counted =
        prompt.as_u64().zip(reply.as_u64()).map(|(prompt, reply)| Tokens { prompt, reply, estimated: false });
    counted.unwrap_or_else(|| Tokens::estimate(request.messages, text))
}

/// Sets a field only if the job gave it a value.
fn set(object: &mut Value, field: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[field] = value.into();
    }
}
