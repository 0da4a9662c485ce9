//! Asks one model for one thing, a bounded number of times, and tells it why a reply was refused.

use handoff_models::{Answer, Leaning, Model, Shape};
use handoff_schemas::{
    Code, Problem,
    check::Faults,
    job::{self, Job},
    transcript::Message,
};
use serde_json::Value;

use crate::{
    Planner,
    attempt::{Attempt, Miss},
    guided, prompt, reply,
};

/// Replies that one model may give for the decision, and for each artifact.
pub(crate) const REPLIES_MAX: usize = 3;

/// An open model, and the words that it is steered by for the rest of the run.
pub(super) struct Writer<'m> {
    model: Model<'m>,
    leaning: Leaning,
}

impl<'m> Writer<'m> {
    pub fn open(
        planner: &Planner<'m>,
        job: &'m Job,
        settings: &'m job::Model,
        attempt: &Attempt<'_>,
    ) -> Result<Self, Problem> {
        tracing::info!("asking {settings}");
        let model = Model::open(planner.home, Some(job), attempt.run.slot, settings)?;
        let leaning = if model.is_small() { guided::leaning(attempt) } else { Leaning::default() };
        Ok(Self { model, leaning })
    }
}

/// A question, and the latest mistake in answering it. Only that one is kept, so the prompt does not grow.
pub(super) struct Conversation {
    question: Vec<Message>,
    messages: Vec<Message>,
}

impl Conversation {
    pub fn new(question: Vec<Message>) -> Self {
        Self { messages: question.clone(), question }
    }
}

/// One model at work on one attempt.
pub(crate) struct Asking<'s, 'm, 'a> {
    writer: &'s mut Writer<'m>,
    pub attempt: &'s mut Attempt<'a>,
    /// What a repair tells the model of the run that it replaces.
    pub correction: Option<&'s str>,
}

impl<'s, 'm, 'a> Asking<'s, 'm, 'a> {
    pub(super) fn new(
        writer: &'s mut Writer<'m>,
        attempt: &'s mut Attempt<'a>,
        correction: Option<&'s str>,
    ) -> Self {
        Self { writer, attempt, correction }
    }

    pub fn is_small(&self) -> bool {
        self.writer.model.is_small()
    }

    pub fn steer_away_from(&mut self, words: impl IntoIterator<Item = String>) {
        self.writer.leaning.away_from.extend(words);
    }

    pub fn ask(&mut self, purpose: &str, messages: &[Message], shape: Shape<'_>) -> Result<Answer, Problem> {
        let Writer { model, leaning } = self.writer;
        model.ask(purpose, messages, shape, leaning, &mut |call| self.attempt.record(&call))
    }

    /// Asks once, and hands the reply to `take`. A refusal goes into the conversation.
    pub(super) fn ask_for_json<T>(
        &mut self,
        purpose: &str,
        conversation: &mut Conversation,
        schema: &Value,
        take: impl FnOnce(&mut Self, Value) -> Result<T, Miss>,
    ) -> Result<T, Miss> {
        let (value, text) = match self.ask(purpose, &conversation.messages, Shape::Json(schema))? {
            Answer::Whole(text) => (reply::read(&text), text),
            Answer::CutOff => {
                (Err(Faults::one("the reply was cut off before its end; write less")), String::new())
            }
        };
        let taken = value.map_err(Miss::Refused).and_then(|value| take(self, value));
        // A small model would only copy the mistake that it was shown.
        if let Err(Miss::Refused(faults)) = &taken
            && !self.is_small()
        {
            let secrets = &self.attempt.planner.home.secrets;
            let (text, faults) = (secrets.redact(&text), secrets.redact(&faults.to_string()));
            conversation.messages = prompt::with_feedback(&conversation.question, &text, &faults);
        }
        taken
    }

    /// Tries until something is taken. `code` is the failure if nothing is.
    pub(super) fn until_taken<T>(
        &mut self,
        purpose: &str,
        code: Code,
        mut try_once: impl FnMut(&mut Self) -> Result<T, Miss>,
    ) -> Result<T, Problem> {
        let Planner { home } = self.attempt.planner;
        let mut last = Faults::default();
        for _ in 0..REPLIES_MAX {
            match try_once(self) {
                Ok(taken) => return Ok(taken),
                Err(Miss::Stopped(problem)) => return Err(problem),
                Err(Miss::Refused(faults)) => last = faults,
            }
            tracing::info!("{}", home.secrets.redact(&format!("{purpose} refused: {last}")));
        }
        let message = format!("its {purpose} was refused {REPLIES_MAX} times; the last time: {last}");
        let hint =
            "read transcript.jsonl, then loosen the job's limits, mend the prompt, or use a stronger model";
        Err(self.writer.model.blame(Problem::new(code, message, hint)))
    }
}
