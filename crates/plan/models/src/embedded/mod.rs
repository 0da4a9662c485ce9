//! `embedded`: a small model in this process, which can write only what a grammar allows.

mod paragraph;

use std::time::Instant;

use handoff_home::Home;
use handoff_inference::{Engine, EngineError, Grammar, Leaning, Progress, Source};
use handoff_schemas::{
    Code, Problem,
    job::Embedded,
    transcript::{Role, Tokens},
};

use crate::provider::{Fault, Provider, Reply, Request, Shape};

const JSON_TOKENS_MAX: usize = 2048;
/// A prompt shorter than this is read before anyone would wonder.
const QUIET_TOKENS_MAX: usize = 256;

pub struct InProcess {
    engine: Engine,
    temperature: f32,
    seeds: fastrand::Rng,
}

impl InProcess {
    pub fn load(home: &Home, settings: &Embedded) -> Result<Self, Problem> {
        let source = match &settings.path {
            Some(path) => Source::Path(home.path(path)),
            None => Source::Hub(settings.name.as_deref().unwrap_or(Embedded::DEFAULT_NAME).into()),
        };
        Ok(Self {
            engine: Engine::load(&source, settings.threads.map(|threads| threads.get().into()))
                .map_err(problem)?,
            temperature: settings.temperature.unwrap_or(0.3) as f32,
            seeds: settings
                .seed
                .map_or_else(fastrand::Rng::new, |seed| fastrand::Rng::with_seed(seed.into())),
        })
    }
}

impl Provider for InProcess {
    fn complete(&mut self, request: &Request<'_>) -> Result<Reply, Box<Fault>> {
        let mut messages: Vec<_> = request.messages.iter().map(message).collect();
        let begun =
            messages.pop_if(|last| last.role == handoff_inference::Role::Assistant).map(|last| last.text);
        let mut turn = Turn {
            model: self,
            messages,
            begun: begun.unwrap_or_default(),
            leaning: request.leaning,
            deadline: Instant::now() + request.timeout,
            tokens_max: request.reply_tokens_max,
            tokens: Tokens::default(),
        };
        let written = match request.shape {
            Shape::Json(schema) => turn.write("", &Grammar::JsonSchema(schema.clone()), JSON_TOKENS_MAX, 0.0),
            Shape::Grammar(rules) => turn.write("", &Grammar::Lark(rules.into()), JSON_TOKENS_MAX, 0.0),
            Shape::Prose(prose) => paragraph::write(&mut turn, prose).map(|text| (text, true)),
        };
        match written {
            Ok((text, is_whole)) => Ok(Reply { text, is_cut_off: !is_whole, tokens: turn.tokens }),
            Err(error) => Err(Box::<Fault>::from(problem(error)).costing(turn.tokens)),
        }
    }
}

/// One turn of the assistant, which may be written in several pieces.
struct Turn<'t> {
    model: &'t mut InProcess,
    messages: Vec<handoff_inference::Message>,
    /// What the assistant is taken to have written already.
    begun: String,
    leaning: &'t Leaning,
    deadline: Instant,
    tokens_max: u64,
    /// A prompt's tokens count only when they are read, not when the cache already holds them.
    tokens: Tokens,
}

impl Turn<'_> {
    /// Continues after `so_far`. `boldness` is added to the temperature. Says whether the text is whole.
    fn write(
        &mut self,
        so_far: &str,
        grammar: &Grammar,
        tokens_max: usize,
        boldness: f32,
    ) -> Result<(String, bool), EngineError> {
        let request = handoff_inference::Request {
            messages: &self.messages,
            reply_start: &format!("{}{so_far}", self.begun),
            grammar,
            tokens_max: tokens_max.min(self.tokens_max.saturating_sub(self.tokens.reply) as usize),
            temperature: self.model.temperature + boldness,
            repeat_penalty: 1.05,
            leaning: self.leaning,
            seed: self.model.seeds.u64(..),
            deadline: self.deadline,
        };
        let reply = self.model.engine.generate(&request, &mut |Progress { done, total }| {
            if total > QUIET_TOKENS_MAX && done > 0 {
                tracing::info!("  read {done} of {total} tokens");
            }
        })?;
        self.tokens.prompt += (reply.prompt_tokens - reply.cached_tokens) as u64;
        self.tokens.reply += reply.reply_tokens as u64;
        Ok((reply.text, reply.complete))
    }
}

fn message(message: &handoff_schemas::transcript::Message) -> handoff_inference::Message {
    let role = match message.role {
        Role::System => handoff_inference::Role::System,
        Role::User => handoff_inference::Role::User,
        Role::Assistant => handoff_inference::Role::Assistant,
    };
    handoff_inference::Message { role, text: message.content.clone() }
}

fn problem(error: EngineError) -> Problem {
    let code = match error {
        EngineError::PromptTooLong { .. } => Code::PromptTooLong,
        EngineError::TimedOut => Code::TimeLimit,
        _ => Code::ModelFailed,
    };
    Problem::new(code, error.to_string(), error.hint())
}
