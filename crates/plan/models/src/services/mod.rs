//! Models behind an HTTP API, and what their APIs share.

mod anthropic;
mod endpoint;
mod ollama;
mod openai;
mod portable;
mod refusal;

pub use anthropic::Anthropic;
use endpoint::{Endpoint, bearer};
use handoff_schemas::{Code, text::shorten, transcript::Tokens};
pub use ollama::Ollama;
pub use openai::OpenAi;
use portable::SizeBounds;
use refusal::{Refusal, TOO_LONG_HINT};
use serde_json::Value;

use crate::provider::{Fault, Request};

fn schema_for(request: &Request<'_>, bounds: SizeBounds) -> Option<Value> {
    portable::portable(request.schema()?, bounds)
}

fn not_understood(cause: &str) -> Box<Fault> {
    let message = format!("its answer is not one of this provider's: {cause}");
    Fault::lasting(Code::ModelFailed, message, "check that `provider` and `base_url` go together")
}

/// A reply that stopped for a reason other than being finished or too long.
fn declined(reason: &str, tokens: Tokens) -> Box<Fault> {
    let message = format!("it gave no answer: {}", shorten(reason, 300));
    Fault::lasting(Code::ModelFailed, message, "change the prompt, or list a fallback model").costing(tokens)
}

fn tokens(prompt: &Value, reply: &Value, request: &Request<'_>, text: &str) -> Tokens {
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
