//! What a caller asks of the generator and what comes back. Plain data.

use std::time::Instant;

/// Who said a [`ChatMessage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatRole {
    System,
    User,
    Assistant,
}

/// One turn of a conversation. Its text is never read as control tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChatMessage {
    pub role: ChatRole,
    pub text: String,
}

/// The form that a reply must take.
#[derive(Clone, Debug, PartialEq)]
pub enum Grammar {
    /// Compact JSON, with properties in the schema's order. Keywords that cannot be enforced are
    /// ignored, so a caller that relies on them must validate the reply.
    JsonSchema(serde_json::Value),
    /// A pattern for the whole reply, in the syntax of the `regex` crate.
    Regex(String),
    /// llguidance's dialect of Lark.
    Lark(String),
}

/// One call to [`Generator::generate`](crate::Generator::generate).
#[derive(Clone, Copy, Debug)]
pub struct GenerateRequest<'a> {
    pub messages: &'a [ChatMessage],
    /// The already written start of the assistant's turn. It is neither under the grammar nor in
    /// [`Generation::text`]. End it after a word or a newline: a token carries the space before its word.
    pub reply_start: &'a str,
    pub grammar: &'a Grammar,
    /// Counts the tokens that the grammar forces as well as those that the model picks.
    pub tokens_max: usize,
    /// 0 always picks the likeliest token.
    pub temperature: f32,
    /// Above 1, discourages the tokens of `reply_start` and of the reply so far. 1 is off.
    pub repeat_penalty: f32,
    pub logit_bias: &'a LogitBias,
    pub seed: u64,
    /// Checked between batches of the prompt and between tokens.
    pub deadline: Instant,
}

/// Words to steer free text by. A choice among a few fixed values is left alone.
#[derive(Clone, Debug, Default)]
pub struct LogitBias {
    /// Made likelier, until they have been written.
    pub favoured: Vec<String>,
    /// All but ruled out, along with any other word that starts with the same token.
    pub avoided: Vec<String>,
}

impl LogitBias {
    pub const NONE: &Self = &Self { favoured: Vec::new(), avoided: Vec::new() };
}

/// How many of the prompt's tokens have been read, of those that were not cached. Sent first with `done` at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrefillProgress {
    pub done: usize,
    pub total: usize,
}

/// The model's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generation {
    pub text: String,
    /// False when `tokens_max` or the window cut the text off, so that it may not match the grammar.
    pub complete: bool,
    /// The whole prompt, with the chat template and `reply_start`.
    pub prompt_tokens: usize,
    /// How many of `prompt_tokens` an earlier call had already read.
    pub cached_tokens: usize,
    pub reply_tokens: usize,
}
