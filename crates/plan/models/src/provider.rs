//! What every provider is asked, and what it answers.

use std::{ops::RangeInclusive, time::Duration};

use handoff_inference::Leaning;
use handoff_schemas::{
    Code, Problem,
    transcript::{Message, Tokens},
};
use serde_json::Value;

pub trait Provider {
    /// Makes one call, and does not retry it.
    fn complete(&mut self, request: &Request<'_>) -> Result<Reply, Box<Fault>>;
}

pub struct Request<'a> {
    pub messages: &'a [Message],
    pub shape: Shape<'a>,
    pub leaning: &'a Leaning,
    pub reply_tokens_max: u64,
    pub timeout: Duration,
}

#[derive(Clone, Copy)]
pub enum Shape<'a> {
    /// JSON under this schema. A provider enforces what it can of it; the caller checks the rest.
    Json(&'a Value),
    /// A text under these rules, in llguidance's dialect of Lark.
    Grammar(&'a str),
    /// One paragraph that continues the last message, which is the assistant's.
    Prose(&'a Prose<'a>),
}

/// A paragraph of whole, plain sentences.
pub struct Prose<'a> {
    pub words: RangeInclusive<usize>,
    /// It ends at the first sentence that reaches this.
    pub words_wanted: usize,
    pub characters: RangeInclusive<usize>,
    /// Words that must appear. A sentence is made to open with each that has not.
    pub keywords: &'a [String],
    /// Rates a sentence, given the paragraph before it.
    pub rate: &'a dyn Fn(&str, &str) -> Rating,
}

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rating {
    Unusable,
    /// Used only if the paragraph would be too short without it. The higher, the better.
    Weak(u8),
    Good,
}

pub struct Reply {
    pub text: String,
    pub is_cut_off: bool,
    pub tokens: Tokens,
}

pub struct Fault {
    pub problem: Problem,
    /// The same call may work a little later.
    pub is_passing: bool,
    pub retry_after: Option<Duration>,
    pub tokens: Tokens,
}

impl Fault {
    pub fn lasting(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Box<Self> {
        Problem::new(code, message, hint).into()
    }

    pub fn passing(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Box<Self> {
        Box::new(Self { is_passing: true, ..*Self::lasting(code, message, hint) })
    }

    /// A call that failed may still have cost tokens.
    pub fn costing(mut self: Box<Self>, tokens: Tokens) -> Box<Self> {
        self.tokens = tokens;
        self
    }
}

impl From<Problem> for Box<Fault> {
    fn from(problem: Problem) -> Self {
        Self::new(Fault { problem, is_passing: false, retry_after: None, tokens: Tokens::default() })
    }
}

impl Request<'_> {
    pub fn schema(&self) -> Option<&Value> {
        match self.shape {
            Shape::Json(schema) => Some(schema),
            Shape::Grammar(_) | Shape::Prose(_) => None,
        }
    }
}
