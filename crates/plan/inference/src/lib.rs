//! Runs a small Llama-architecture language model in this process, on the CPU, under a grammar.
//!
//! [`Engine::load`] reads a model from a [`Source`], and [`Engine::generate`] answers a [`Request`].
//! A complete [`Reply`] always matches the request's [`Grammar`]. A model that cannot be run exactly
//! as its files describe is refused, and a prompt is never shortened.
//!
//! ```no_run
//! use std::time::{Duration, Instant};
//!
//! use handoff_inference::{Engine, Grammar, Leaning, Message, Request, Role, Source};
//!
//! let mut engine = Engine::load(&Source::Hub("HuggingFaceTB/SmolLM2-135M-Instruct".into()), None)?;
//! let request = Request {
//!     messages: &[Message { role: Role::User, text: "Is Paris in France?".into() }],
//!     reply_start: "",
//!     grammar: &Grammar::Regex("Yes|No".into()),
//!     tokens_max: 8,
//!     temperature: 0.0,
//!     repeat_penalty: 1.0,
//!     leaning: Leaning::NONE,
//!     seed: 0,
//!     deadline: Instant::now() + Duration::from_secs(60),
//! };
//! assert_eq!(engine.generate(&request, &mut |_| {})?.text, "Yes");
//! # Ok::<(), handoff_inference::EngineError>(())
//! ```

mod chat;
mod constraint;
mod engine;
mod error;
mod files;
mod model;
mod reply_text;
mod request;
mod sampler;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use engine::Engine;
pub use error::EngineError;
pub use files::Source;
pub use request::{Grammar, Leaning, Message, Progress, Reply, Request, Role};
