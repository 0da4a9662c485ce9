//! Asks the job's models, in order, and sends a failed check back a bounded number of times.

use std::cell::Cell;

use handoff_models::{Answer, Leaning, Model, Shape};
use handoff_schemas::{
    Code, Name, Problem,
    check::{Faults, count_words},
    decision::{self, Action, Choice, Decision},
    job::{Job, Step},
    transcript::Message,
};
use serde_json::Value;

use crate::{
    Planner,
    attempt::{Attempt, Author},
    guided, prompt,
    repair::Earlier,
    reply,
};

/// Replies that one model may give for the decision, and for each artifact.
pub(crate) const REPLIES_MAX: usize = 3;

pub(crate) struct ByModel<'a> {
    planner: &'a Planner<'a>,
    job: &'a Job,
    /// For a repair: the run that it replaces, and the operator's note.
    repairs: Option<(&'a Earlier, Option<&'a str>)>,
    /// The model in use, by its place in the job's list. It is opened when it is first needed.
    index: usize,
    model: Option<Model<'a>>,
}

pub(crate) fn require_prompt(job: &Job) -> Result<(), Problem> {
    let is_settled = job.artifacts.is_empty() && !job.steps.iter().any(Step::always_leaves_a_choice);
    if job.prompt.is_some() || is_settled {
        return Ok(());
    }
    let message = format!(
        "jobs/{}.toml: the key `prompt` is missing, and the job leaves something to decide or write",
        job.name
    );
    Err(Problem::new(
        Code::BadJob,
        message,
        "add a prompt, or supply the content with `planner seal JOB --from DIR`",
    ))
}

impl<'a> ByModel<'a> {
    pub fn new(
        planner: &'a Planner<'a>,
        job: &'a Job,
        repairs: Option<(&'a Earlier, Option<&'a str>)>,
    ) -> Self {
        Self { planner, job, repairs, index: 0, model: None }
    }

    /// Gives a task to each model in turn until one does it. A model that has failed is not asked again.
    fn with_fallbacks<T>(
        &mut self,
        attempt: &mut Attempt<'_>,
        mut task: impl FnMut(&mut Asking<'_, 'a, '_>) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let (home, note) = (self.planner.home, self.planner.note);
        let correction = self.repairs.map(|(earlier, note)| home.secrets.redact(&earlier.correction(note)));
        let mut failures = String::new();
        loop {
            let settings = &self.job.models[self.index];
            let opened = self.model.take().map_or_else(
                || {
                    note(&format!("asking {settings}"));
                    Model::open(home, Some(self.job), attempt.run.slot, settings, note)
                },
                Ok,
            );
            let done = opened.and_then(|model| {
                let (model, correction) = (self.model.insert(model), correction.as_deref());
                task(&mut Asking { planner: self.planner, model, attempt, correction })
            });
            match done {
                Err(problem) if problem.code != Code::BadJob && self.index + 1 < self.job.models.len() => {
                    note(&format!("{problem}; falling back"));
                    failures += &format!("{problem}; then ");
                    (self.index, self.model) = (self.index + 1, None);
                }
                done => return done.map_err(|last| Problem { message: failures + &last.message, ..last }),
            }
        }
    }
}

impl Author for ByModel<'_> {
    fn decide(&mut self, attempt: &mut Attempt<'_>) -> Result<Decision, Problem> {
        let job = self.job;
        if let Some(name) = attempt.empty_input() {
            let why = if attempt.inputs.contains_key(name) { "is empty" } else { "could not be read" };
            return Ok(Decision::without_effect(Action::Skip, format!("The input `{name}` {why}.")));
        }
        if job.prompt.is_none() {
            let choice = Choice {
                action: Some(Action::Act),
                reason: "The job leaves nothing to decide.".into(),
                ..Choice::default()
            };
            let hint =
                "with no `prompt`, a parameter's input must show exactly one value that the step can take";
            return attempt
                .resolve(choice)
                .map_err(|faults| Problem::new(Code::InputFailed, faults.to_string(), hint));
        }
        let schema = decision::schema(job, &attempt.inputs).map_err(|cause| {
            Problem::new(
                Code::InputFailed,
                format!("{cause}. No model was called"),
                "mend the input, or set its `skip_if_empty`",
            )
        })?;
        let earlier = self.repairs.map(|(earlier, _)| earlier);
        self.with_fallbacks(attempt, |asking| {
            let (messages, schema) = if asking.model.is_small() {
                guided::decision_request(asking.attempt, asking.correction, &schema)
            } else {
                (prompt::decision(asking.attempt, asking.correction, &schema), schema.clone())
            };
            let pin = |choice| match earlier {
                Some(earlier) => earlier.pin(choice, job),
                None => choice,
            };
            asking.until_valid(
                "decision",
                &messages,
                &|| schema.clone(),
                Code::InvalidReply,
                |attempt, value| Ok(reply::choice(value).and_then(|choice| attempt.resolve(pin(choice)))),
            )
        })
    }

    fn write(
        &mut self,
        attempt: &mut Attempt<'_>,
        decision: &Decision,
        name: &Name,
    ) -> Result<String, Problem> {
        if let Some(body) = self.repairs.and_then(|(earlier, _)| earlier.sent_body(name)) {
            return Ok(body.to_owned());
        }
        self.with_fallbacks(attempt, |asking| {
            (asking.planner.note)(&format!("writing {name}"));
            if asking.model.is_small() {
                return asking.until_valid_prose(decision, name);
            }
            let outline = &decision.content[name].outline;
            let schema = reply::sections_schema(outline, 0);
            let messages = prompt::artifact(asking.attempt, asking.correction, decision, name, &schema);
            // A length is forced only on a model that has fallen short, since it invites padding.
            let (words_min, fell_short) =
                (asking.attempt.job.artifacts[name].limits().words.least(), Cell::new(false));
            let schema = || reply::sections_schema(outline, if fell_short.get() { words_min } else { 0 });
            asking.until_valid(name, &messages, &schema, Code::CheckFailed, |attempt, value| {
                match reply::assemble(outline, &value) {
                    Ok(body) => {
                        fell_short.update(|before| before || count_words(&body) < words_min);
                        Ok(attempt.check(decision, name, &body)?.map(|()| body))
                    }
                    Err(faults) => Ok(Err(faults)),
                }
            })
        })
    }
}

/// One model at work on one attempt.
pub(crate) struct Asking<'s, 'm, 'a> {
    pub planner: &'m Planner<'m>,
    model: &'s mut Model<'m>,
    pub attempt: &'s mut Attempt<'a>,
    pub correction: Option<&'s str>,
}

impl Asking<'_, '_, '_> {
    pub fn ask(&mut self, purpose: &str, messages: &[Message], shape: Shape<'_>) -> Result<Answer, Problem> {
        let leaning = if self.model.is_small() { guided::leaning(self.attempt) } else { Leaning::default() };
        self.model.ask(purpose, messages, shape, &leaning, &mut |call| self.attempt.record(&call))
    }

    fn until_valid<T>(
        &mut self,
        purpose: &str,
        question: &[Message],
        schema: &dyn Fn() -> Value,
        code: Code,
        accept: impl Fn(&Attempt<'_>, Value) -> Result<Result<T, Faults>, Problem>,
    ) -> Result<T, Problem> {
        let mut messages = question.to_vec();
        self.bounded(purpose, code, |asking| {
            let (text, value) = match asking.ask(purpose, &messages, Shape::Json(&schema()))? {
                Answer::Whole(text) => (text.clone(), reply::read(&text)),
                Answer::CutOff => {
                    (String::new(), Err(Faults::one("the reply was cut off before its end; write less")))
                }
            };
            let checked =
                value.map_or_else(|faults| Ok(Err(faults)), |value| accept(asking.attempt, value))?;
            // A small model would only copy the mistake that it was shown.
            if let (Err(faults), false) = (&checked, asking.model.is_small()) {
                // Only the latest mistake is shown, so the prompt does not grow with each try.
                let redact = |text: &str| asking.planner.home.secrets.redact(text);
                messages = prompt::with_feedback(question, &redact(&text), &redact(&faults.to_string()));
            }
            Ok(checked)
        })
    }

    fn until_valid_prose(&mut self, decision: &Decision, name: &Name) -> Result<String, Problem> {
        self.bounded(name, Code::CheckFailed, |asking| {
            let body = match guided::write(asking, decision, name)? {
                Ok(body) => body,
                Err(faults) => return Ok(Err(faults)),
            };
            Ok(asking.attempt.check(decision, name, &body)?.map(|()| body))
        })
    }

    fn bounded<T>(
        &mut self,
        purpose: &str,
        code: Code,
        mut try_once: impl FnMut(&mut Self) -> Result<Result<T, Faults>, Problem>,
    ) -> Result<T, Problem> {
        let mut last = Faults::default();
        for _ in 0..REPLIES_MAX {
            match try_once(self)? {
                Ok(passed) => return Ok(passed),
                Err(faults) => last = faults,
            }
            (self.planner.note)(&self.planner.home.secrets.redact(&format!("{purpose} refused: {last}")));
        }
        let message = format!("its {purpose} was refused {REPLIES_MAX} times; the last time: {last}");
        let hint =
            "read transcript.jsonl, then loosen the job's limits, mend the prompt, or use a stronger model";
        Err(self.model.blame(Problem::new(code, message, hint)))
    }
}
