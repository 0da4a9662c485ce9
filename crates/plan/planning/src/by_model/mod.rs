//! A run's author as a model: the job's first, then each of its fallbacks.

mod asking;

pub(crate) use asking::{Asking, REPLIES_MAX};
use asking::{Conversation, Writer};
use handoff_schemas::{
    Code, Name, Problem,
    check::count_words,
    decision::{self, Action, Choice, Decision},
    job::{Job, Step},
};
use serde_json::Value;

use crate::{
    Planner,
    attempt::{Attempt, Author},
    engine_seat::EngineSeat,
    guided, prompt,
    repair::Earlier,
    reply,
};

pub(crate) struct ByModel<'a> {
    planner: &'a Planner<'a>,
    job: &'a Job,
    /// For a repair: the run that it replaces, and the operator's note.
    repairs: Option<(&'a Earlier, Option<&'a str>)>,
    /// The model in use, by its place in the job's list. It is opened when it is first needed.
    index: usize,
    writer: Option<Writer<'a>>,
    /// Only in a tick. It comes after `writer`, so that the model is dropped first.
    seat: Option<EngineSeat<'a>>,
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
        Self { planner, job, repairs, index: 0, writer: None, seat: None }
    }

    pub fn with_seat(self, seat: EngineSeat<'a>) -> Self {
        Self { seat: Some(seat), ..self }
    }

    /// Gives a task to each model in turn until one does it. A model that has failed is not asked again.
    fn with_fallbacks<T>(
        &mut self,
        attempt: &mut Attempt<'_>,
        mut task: impl FnMut(&mut Asking<'_, 'a, '_>) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let (planner, job) = (self.planner, self.job);
        let correction =
            self.repairs.map(|(earlier, note)| planner.home.secrets.redact(&earlier.correction(note)));
        let mut failures = String::new();
        loop {
            let model = &job.models[self.index];
            let open = || {
                self.seat.as_mut().map_or(Ok(()), |seat| seat.switch_to(model))?;
                Writer::open(planner, job, model, attempt)
            };
            let done = self.writer.take().map_or_else(open, Ok).and_then(|writer| {
                task(&mut Asking::new(self.writer.insert(writer), attempt, correction.as_deref()))
            });
            match done {
                Err(problem) if problem.code != Code::BadJob && self.index + 1 < job.models.len() => {
                    tracing::info!("{problem}; falling back");
                    failures += &format!("{problem}; then ");
                    (self.index, self.writer) = (self.index + 1, None);
                }
                done => return done.map_err(|last| Problem { message: failures + &last.message, ..last }),
            }
        }
    }
}

impl Author for ByModel<'_> {
    fn decide(&mut self, attempt: &mut Attempt<'_>) -> Result<Decision, Problem> {
        if let Some(name) = attempt.empty_input() {
            let why = if attempt.inputs.contains_key(name) { "is empty" } else { "could not be read" };
            return Ok(Decision::without_effect(Action::Skip, format!("The input `{name}` {why}.")));
        }
        decision::require_matches(self.job, &attempt.inputs)?;
        if self.job.prompt.is_none() {
            return settled_decision(attempt);
        }
        let schema = decision::schema(self.job, &attempt.inputs).map_err(|cause| {
            let hint = "mend the input, or set its `skip_if_empty`";
            Problem::new(Code::InputFailed, format!("{cause}. No model was called"), hint)
        })?;
        let earlier = self.repairs.map(|(earlier, _)| earlier);
        self.with_fallbacks(attempt, |asking| ask_for_decision(asking, &schema, earlier))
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
            tracing::info!("writing {name}");
            if asking.is_small() {
                lead_through_text(asking, decision, name)
            } else {
                ask_for_text(asking, decision, name)
            }
        })
    }
}

/// The one decision that a job with no prompt allows.
fn settled_decision(attempt: &Attempt<'_>) -> Result<Decision, Problem> {
    let reason = "The job leaves nothing to decide.".into();
    attempt.resolve(Choice { action: Some(Action::Act), reason, ..Choice::default() }).map_err(|faults| {
        let hint = "with no `prompt`, a parameter's input must show exactly one value that the step can take";
        Problem::new(Code::InputFailed, faults.to_string(), hint)
    })
}

fn ask_for_decision(
    asking: &mut Asking<'_, '_, '_>,
    schema: &Value,
    earlier: Option<&Earlier>,
) -> Result<Decision, Problem> {
    const PURPOSE: &str = "decision";
    let (question, schema) = if asking.is_small() {
        guided::decision_request(asking.attempt, asking.correction, schema)
    } else {
        (prompt::decision(asking.attempt, asking.correction, schema), schema.clone())
    };
    let mut conversation = Conversation::new(question);
    asking.until_taken(PURPOSE, Code::InvalidReply, |asking| {
        asking.ask_for_json(PURPOSE, &mut conversation, &schema, |asking, reply| {
            let mut choice = reply::choice(reply)?;
            if asking.is_small() {
                guided::require_own_subject(asking, &choice)?;
            }
            if let Some(earlier) = earlier {
                choice = earlier.pin(choice, asking.attempt.job);
            }
            Ok(asking.attempt.resolve(choice)?)
        })
    })
}

fn ask_for_text(
    asking: &mut Asking<'_, '_, '_>,
    decision: &Decision,
    name: &Name,
) -> Result<String, Problem> {
    let outline = &decision.content[name].outline;
    let words_min = asking.attempt.job.artifacts[name].limits().words.least();
    let question = prompt::artifact(
        asking.attempt,
        asking.correction,
        decision,
        name,
        &reply::sections_schema(outline, 0),
    );
    let mut conversation = Conversation::new(question);
    // A length is forced only on a model that has fallen short, since it invites padding.
    let mut words_forced = 0;
    asking.until_taken(name, Code::CheckFailed, |asking| {
        let schema = reply::sections_schema(outline, words_forced);
        asking.ask_for_json(name, &mut conversation, &schema, |asking, reply| {
            let body = reply::assemble(outline, &reply)?;
            if count_words(&body) < words_min {
                words_forced = words_min;
            }
            asking.attempt.check(decision, name, &body).map(|()| body)
        })
    })
}

fn lead_through_text(
    asking: &mut Asking<'_, '_, '_>,
    decision: &Decision,
    name: &Name,
) -> Result<String, Problem> {
    asking.until_taken(name, Code::CheckFailed, |asking| {
        let body = guided::write(asking, decision, name)?;
        asking.attempt.check(decision, name, &body).map(|()| body)
    })
}
