//! The two things that a run asks of a model: its decision, and each of its texts.

use handoff_models::{LogitBias, ModelReply, ReplyFormat};
use handoff_schemas::{
    Code,
    check::{Faults, count_words},
    decision::Decision,
    transcript::Message,
};
use serde_json::Value;

use crate::{
    artifact::{CheckedFiles, TextArtifact},
    checks::resolve_choice,
    context::PlanContext,
    guided,
    model_chain::{Conversation, ModelTask, TaskError, TaskLabels},
    prompt,
    repair::ReplacedRun,
    reply,
};

const HINT: &str =
    "read transcript.jsonl, then loosen the job's limits, fix the prompt, or use a stronger model";

pub(super) struct DecisionTask<'a> {
    pub context: PlanContext<'a>,
    pub correction: Option<&'a str>,
    pub schema: &'a Value,
    pub replaces: Option<&'a ReplacedRun>,
}

impl ModelTask for DecisionTask<'_> {
    type Output = Decision;

    fn labels(&self) -> TaskLabels {
        TaskLabels {
            purpose: "decision".into(),
            noun: "decision".into(),
            code: Code::InvalidReply,
            hint: HINT,
        }
    }

    fn logit_bias(&self) -> LogitBias {
        guided::logit_bias(self.context)
    }

    fn try_once(&mut self, conversation: &mut Conversation<'_, '_>) -> Result<Decision, TaskError> {
        let Self { context, correction, schema, replaces } = *self;
        let reply = if conversation.is_small() {
            let (question, narrowed) = guided::decision_request(context, correction, schema);
            ask_for_json(conversation, &question, &narrowed)?
        } else {
            ask_for_json(conversation, &prompt::decision(context, correction, schema), schema)?
        };
        let mut choice = reply::choice(reply)?;
        if conversation.is_small() {
            guided::require_own_subject(conversation, context, correction, &choice)?;
        }
        if let Some(replaced) = replaces {
            choice = replaced.pin_done_steps(choice, context.job);
        }
        Ok(resolve_choice(context, choice)?)
    }
}

pub(super) struct TextTask<'a> {
    context: PlanContext<'a>,
    correction: Option<&'a str>,
    artifact: TextArtifact<'a>,
    /// The length that the schema forces. It is 0 until the model has fallen short, since it invites padding.
    words_forced: usize,
}

impl<'a> TextTask<'a> {
    pub fn new(context: PlanContext<'a>, correction: Option<&'a str>, artifact: TextArtifact<'a>) -> Self {
        Self { context, correction, artifact, words_forced: 0 }
    }

    fn ask_for_sections(&mut self, conversation: &mut Conversation<'_, '_>) -> Result<String, TaskError> {
        let TextArtifact { name, decision } = self.artifact;
        let outline = &self.artifact.content().outline;
        let shown_schema = reply::sections_schema(outline, 0);
        let question = prompt::artifact(self.context, self.correction, decision, name, &shown_schema);
        let enforced_schema = reply::sections_schema(outline, self.words_forced);
        let sections = ask_for_json(conversation, &question, &enforced_schema)?;
        let body = reply::assemble(outline, &sections)?;

        let words_min = self.context.job.artifacts[name].limits().words.least();
        if count_words(&body) < words_min {
            self.words_forced = words_min;
        }
        Ok(body)
    }
}

impl ModelTask for TextTask<'_> {
    type Output = CheckedFiles;

    fn labels(&self) -> TaskLabels {
        let name = self.artifact.name;
        TaskLabels { purpose: name.to_string(), noun: name.to_string(), code: Code::CheckFailed, hint: HINT }
    }

    fn logit_bias(&self) -> LogitBias {
        guided::logit_bias(self.context)
    }

    fn start(&mut self) {
        tracing::info!("writing {}", self.artifact.name);
        self.words_forced = 0;
    }

    fn try_once(&mut self, conversation: &mut Conversation<'_, '_>) -> Result<CheckedFiles, TaskError> {
        let body = if conversation.is_small() {
            guided::write(conversation, self.context, self.correction, self.artifact)?
        } else {
            self.ask_for_sections(conversation)?
        };
        Ok(self.artifact.check(self.context, body)?)
    }
}

fn ask_for_json(
    conversation: &mut Conversation<'_, '_>,
    question: &[Message],
    schema: &Value,
) -> Result<Value, TaskError> {
    match conversation.ask(question, ReplyFormat::Json(schema))? {
        ModelReply::Whole(text) => Ok(reply::read(&text)?),
        ModelReply::CutOff => Err(Faults::one("the reply was cut off before its end; write less").into()),
    }
}
