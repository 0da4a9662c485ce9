//! Runs a small Llama-architecture language model in this process, on the CPU, under a grammar.
//!
//! [`Generator::load`] reads a model from a [`ModelSource`], and [`Generator::generate`] answers a
//! [`GenerateRequest`]. A complete [`Generation`] always matches the request's [`Grammar`]. A model that
//! cannot be run exactly as its files describe is refused, and a prompt is never shortened.
//!
//! ```no_run
//! use std::time::{Duration, Instant};
//!
//! use handoff_inference::{ChatMessage, ChatRole, GenerateRequest, Generator, Grammar, LogitBias, ModelSource};
//!
//! let source = ModelSource::Hub("HuggingFaceTB/SmolLM2-135M-Instruct".into());
//! let mut generator = Generator::load(&source, None)?;
//! let request = GenerateRequest {
//!     messages: &[ChatMessage { role: ChatRole::User, text: "Is Paris in France?".into() }],
//!     reply_start: "",
//!     grammar: &Grammar::Regex("Yes|No".into()),
//!     tokens_max: 8,
//!     temperature: 0.0,
//!     repeat_penalty: 1.0,
//!     logit_bias: LogitBias::NONE,
//!     seed: 0,
//!     deadline: Instant::now() + Duration::from_secs(60),
//! };
//! assert_eq!(generator.generate(&request, &mut |_| {})?.text, "Yes");
//! # Ok::<(), handoff_inference::InferenceError>(())
//! ```

mod chat;
mod constraint;
mod error;
mod files;
mod generator;
mod model;
mod reply_text;
mod request;
mod sampler;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use error::InferenceError;
pub use files::ModelSource;
pub use generator::Generator;
pub use request::{ChatMessage, ChatRole, GenerateRequest, Generation, Grammar, LogitBias, PrefillProgress};
