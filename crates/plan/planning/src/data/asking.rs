//! Puts one question to the home's models, in order, each a bounded number of times.

use std::{fs::OpenOptions, io::Write, path::Path};

use handoff_home::Home;
use handoff_models::{Answer, Leaning, Model, Shape};
use handoff_schemas::{
    Code, Problem, Slot,
    data::Report,
    job, json,
    transcript::{Call, Message},
};
use serde_json::Value;

use crate::{by_model::REPLIES_MAX, prompt, reply};

pub struct Consultant<'a> {
    pub home: &'a Home,
    /// A file to add each call to.
    pub transcript: Option<&'a Path>,
}

pub(super) struct Question {
    pub messages: Vec<Message>,
    pub form: Form,
}

pub(super) enum Form {
    Schema(Value),
    /// Only for a small model.
    Grammar(String),
}

/// Why a reply will not do.
pub(super) struct Refusal {
    pub for_model: String,
    pub for_person: String,
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self { for_model: cause.clone(), for_person: cause }
    }
}

/// One thing that is wanted of a model.
pub(super) trait Errand {
    type Result;
    const PURPOSE: &str;
    /// The code and the hint for when no reply will do.
    const FAILURE: (Code, &str);

    fn question(&self, is_small: bool) -> Question;

    /// `model` is who replied.
    fn judge(&self, reply: &str, model: &str) -> Result<Self::Result, Refusal>;
}

impl Consultant<'_> {
    pub(super) fn ask<E: Errand>(&self, errand: &E, report: &mut Report) -> Result<E::Result, Problem> {
        let (models, mut failures) = (self.home.shared().models(), Vec::<Problem>::new());
        for settings in &models {
            failures.last().iter().for_each(|problem| tracing::info!("{problem}; falling back"));
            tracing::info!("asking {settings}");
            report.model = Some(settings.to_string());
            match self.ask_one(settings, errand, report) {
                Ok(result) => return Ok(result),
                Err(problem) => failures.push(problem),
            }
        }
        let message = failures.iter().map(ToString::to_string).collect::<Vec<_>>().join("; then ");
        Err(Problem { message, ..failures.pop().expect("a home has a model") })
    }

    fn ask_one<E: Errand>(
        &self,
        settings: &job::Model,
        errand: &E,
        report: &mut Report,
    ) -> Result<E::Result, Problem> {
        let secrets = &self.home.secrets;
        let mut model = Model::open(self.home, None, Slot::at(self.home.now()), settings)?;
        let Question { messages: question, form } = errand.question(model.is_small());
        if question.iter().any(|message| secrets.appear_in(&message.content)) {
            let message = "the question would hold a model's secret, so it was not asked";
            return Err(Problem::new(
                Code::InputFailed,
                message,
                "take the secret out of the inputs and the contract",
            ));
        }
        let shape = match &form {
            Form::Schema(schema) => Shape::Json(schema),
            Form::Grammar(rules) => Shape::Grammar(rules),
        };
        let (mut messages, mut last) = (question.clone(), String::new());
        for _ in 0..REPLIES_MAX {
            let answer = model
                .ask(E::PURPOSE, &messages, shape, Leaning::NONE, &mut |call| self.record(&call, report))?;
            let (text, verdict) = match answer {
                Answer::CutOff => {
                    (String::new(), Err("the reply was cut off before its end".to_owned().into()))
                }
                Answer::Whole(text) if secrets.appear_in(&text) => {
                    (String::new(), Err("it holds a secret".to_owned().into()))
                }
                Answer::Whole(text) => {
                    (text.clone(), errand.judge(reply::unfenced(&text), &settings.to_string()))
                }
            };
            let Refusal { for_model, for_person } = match verdict {
                Ok(result) => return Ok(result),
                Err(refusal) => refusal,
            };
            tracing::info!("reply refused: {for_person}");
            // A small model would only copy the mistake that it was shown.
            if !model.is_small() {
                messages = prompt::with_feedback(&question, &text, &for_model);
            }
            last = for_person;
        }
        let message = format!("its reply was refused {REPLIES_MAX} times; the last time: {last}");
        Err(model.blame(Problem::new(E::FAILURE.0, message, E::FAILURE.1)))
    }

    fn record(&self, call: &Call, report: &mut Report) -> Result<(), Problem> {
        report.tokens.prompt = report.tokens.prompt.saturating_add(call.tokens.prompt);
        report.tokens.reply = report.tokens.reply.saturating_add(call.tokens.reply);
        report.tokens.estimated |= call.tokens.estimated;
        let Some(path) = self.transcript else { return Ok(()) };
        let file = OpenOptions::new().create(true).append(true).open(path);
        file.and_then(|mut file| file.write_all(json::line(call).as_bytes())).map_err(|error| {
            Problem::new(
                Code::Usage,
                format!("{}: {error}", path.display()),
                "give --transcript a file that can be written",
            )
        })
    }
}
