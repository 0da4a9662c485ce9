//! Asks a model, within its limits. Only the planner links this.
//!
//! [`Model::ask`] spends from one model's budget of tokens and time, waits out passing faults, and
//! reports every call for the transcript. To add a provider, implement `Provider` in a new file and
//! add a line to [`Model::open`].

mod command;
mod embedded;
mod provider;
mod services;

use std::{
    thread,
    time::{Duration, Instant},
};

use chrono::Utc;
use handoff_home::Home;
pub use handoff_inference::Leaning;
use handoff_schemas::{
    Code, Problem, Slot,
    job::{self, Job},
    transcript::{Call, Message, Tokens},
};
use provider::{Fault, Provider, Reply, Request};
pub use provider::{Prose, Rating, Shape};

/// Tries of one call that the service turns away for now.
const TRIES_MAX: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(1);

pub struct Model<'a> {
    home: &'a Home,
    settings: &'a job::Model,
    provider: Box<dyn Provider + 'a>,
    tokens_spent: u64,
    time_spent: Duration,
}

/// A reply that was cut off has no text here, so it cannot be half used.
#[derive(Debug)]
pub enum Answer {
    Whole(String),
    CutOff,
}

impl<'a> Model<'a> {
    /// Reads the model's key or, for the embedded one, downloads and loads it.
    pub fn open(
        home: &'a Home,
        job: Option<&'a Job>,
        slot: Slot,
        settings: &'a job::Model,
    ) -> Result<Self, Problem> {
        let provider = || -> Result<Box<dyn Provider + 'a>, Problem> {
            Ok(match settings {
                job::Model::Embedded(model) => Box::new(embedded::InProcess::load(home, model)?),
                job::Model::Openai(service) => Box::new(services::OpenAi::new(home, service)?),
                job::Model::Anthropic(service) => Box::new(services::Anthropic::new(home, service)?),
                job::Model::Ollama(service) => Box::new(services::Ollama::new(home, service)?),
                job::Model::Command(settings) => Box::new(command::Program { home, job, slot, settings }),
            })
        };
        let provider = provider().map_err(|problem| problem.about(format!("model {settings}")))?;
        Ok(Self { home, settings, provider, tokens_spent: 0, time_spent: Duration::ZERO })
    }

    /// Whether this model takes [`Shape::Prose`] and [`Shape::Grammar`], and needs to be led.
    pub fn is_small(&self) -> bool {
        matches!(self.settings, job::Model::Embedded(_))
    }

    /// Only a small model follows `leaning`.
    pub fn ask(
        &mut self,
        purpose: &str,
        messages: &[Message],
        shape: Shape<'_>,
        leaning: &Leaning,
        record: &mut dyn FnMut(Call) -> Result<(), Problem>,
    ) -> Result<Answer, Problem> {
        let mut tries = 0;
        loop {
            tries += 1;
            let request = self.request(messages, shape, leaning).map_err(|problem| self.blame(problem))?;
            let (at, started) = (Utc::now(), Instant::now());
            let result = self.provider.complete(&request);
            self.time_spent += started.elapsed();
            let tokens = result.as_ref().map_or_else(|fault| fault.tokens, |reply| reply.tokens);
            self.tokens_spent = self.tokens_spent.saturating_add(tokens.total());
            record(Call {
                at,
                purpose: purpose.into(),
                provider: self.settings.provider().into(),
                model: self.settings.name(),
                prompt: messages.to_vec(),
                reply: result.as_ref().ok().map(|reply| self.home.secrets.redact(&reply.text)),
                error: match &result {
                    Ok(reply) => reply.is_cut_off.then(|| "the reply was cut off".into()),
                    Err(fault) => Some(self.home.secrets.redact(&fault.problem.message)),
                },
                tokens,
                milliseconds: started.elapsed().as_millis() as u64,
            })?;
            match result {
                Ok(reply) => return self.accept(reply).map_err(|problem| self.blame(problem)),
                Err(fault) => self.back_off(*fault, tries).map_err(|problem| self.blame(problem))?,
            }
        }
    }

    fn request<'r>(
        &self,
        messages: &'r [Message],
        shape: Shape<'r>,
        leaning: &'r Leaning,
    ) -> Result<Request<'r>, Problem> {
        let budget = self.settings.budget();
        let needed = self.tokens_spent.saturating_add(Tokens::estimate(messages, "").prompt);
        let reply_tokens_max = budget.tokens.checked_sub(needed).filter(|left| *left > 0);
        let reply_tokens_max = reply_tokens_max.ok_or_else(|| self.out_of_tokens(needed))?;
        Ok(Request { messages, shape, leaning, reply_tokens_max, timeout: self.time_left()? })
    }

    fn accept(&self, reply: Reply) -> Result<Answer, Problem> {
        if self.tokens_spent > self.settings.budget().tokens {
            return Err(self.out_of_tokens(self.tokens_spent));
        }
        Ok(if reply.is_cut_off { Answer::CutOff } else { Answer::Whole(reply.text) })
    }

    /// Waits before another try, or gives the fault back if there will be none.
    fn back_off(&mut self, fault: Fault, tries: u32) -> Result<(), Problem> {
        let time_left = self.time_left()?;
        let doubling = FIRST_WAIT.mul_f64(f64::from(1 << (tries - 1)) * (1.0 + fastrand::f64() / 4.0));
        let wait = fault.retry_after.unwrap_or(doubling);
        if !fault.is_passing || tries == TRIES_MAX || wait >= time_left {
            return Err(fault.problem);
        }
        tracing::info!("{}; trying again in {wait:.0?}", self.blame(fault.problem));
        thread::sleep(wait);
        self.time_spent += wait;
        Ok(())
    }

    fn time_left(&self) -> Result<Duration, Problem> {
        let limit = self.settings.budget().time;
        limit.duration().checked_sub(self.time_spent).filter(|left| !left.is_zero()).ok_or_else(|| {
            let hint = "raise the model's `timeout`, give it less input, or use a faster one";
            Problem::new(Code::TimeLimit, format!("it did not finish within its timeout of {limit}"), hint)
        })
    }

    fn out_of_tokens(&self, needed: u64) -> Problem {
        let message = format!(
            "the run needs more than its limit of {} tokens (about {needed} so far)",
            self.settings.budget().tokens
        );
        Problem::new(
            Code::TokenLimit,
            message,
            "raise the model's `max_tokens`, or cut an input with `max_bytes`",
        )
    }

    /// Names this model in a problem.
    pub fn blame(&self, problem: Problem) -> Problem {
        let message = self.home.secrets.redact(&problem.message);
        Problem { message, ..problem }.about(format!("model {}", self.settings))
    }
}
