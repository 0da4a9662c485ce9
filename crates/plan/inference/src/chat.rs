//! Lays out a conversation with the model's own chat template.
//!
//! Only the template can write a control token. Whatever a message spells stays text.

use std::{cmp::Reverse, path::Path};

use minijinja::{Environment, ErrorKind, Value, context, syntax::SyntaxConfig};

use crate::{
    ChatMessage, ChatRole, InferenceError,
    vocabulary::{TokenId, Vocabulary},
};

const TEMPLATE_NAME: &str = "chat template";
/// A template is a downloaded program, so it gets a bounded number of steps.
const TEMPLATE_STEPS_MAX: u64 = 10_000_000;

// While the template runs, a control token's spelling inside a message is split by `BREAK`.
// U+FDD0 is a noncharacter, which Unicode reserves for such use inside a program.
const ESCAPE: &str = "\u{FDD0}";
const BREAK: &str = "\u{FDD0}0";
const ESCAPED_ESCAPE: &str = "\u{FDD0}1";

pub(crate) struct ChatTemplate(Environment<'static>);

impl ChatTemplate {
    /// `bos_token` and `eos_token` are the spellings that the template knows by those names.
    pub(crate) fn new(
        file: &Path,
        source: &str,
        bos_token: &str,
        eos_token: &str,
    ) -> Result<Self, InferenceError> {
        let refuse = |cause| InferenceError::unsupported(file, format!("this chat template ({cause})"));
        let mut environment = Environment::new();
        // Templates are written for the Jinja settings and Python methods of `transformers`.
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.map_err(refuse)?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> Result<Value, minijinja::Error> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_global("bos_token", bos_token);
        environment.add_global("eos_token", eos_token);
        environment.set_fuel(Some(TEMPLATE_STEPS_MAX));
        environment.add_template_owned(TEMPLATE_NAME, source.to_owned()).map_err(refuse)?;

        // An unknown function or filter shows only when the template runs.
        let template = Self(environment);
        template.render(vec![context! { role => "user", content => "Hello" }]).map_err(refuse)?;
        Ok(template)
    }

    /// The conversation, then the opening of the assistant's turn, then `reply_start`.
    pub(crate) fn prompt(
        &self,
        vocabulary: &Vocabulary,
        messages: &[ChatMessage],
        reply_start: &str,
    ) -> Result<Vec<TokenId>, InferenceError> {
        let messages = messages
            .iter()
            .map(|message| context! { role => name(message.role), content => escape(&message.text, vocabulary) })
            .collect();
        let rendered = self.render(messages).map_err(|cause| InferenceError::Messages(cause.to_string()))?;

        let mut tokens = Vec::new();
        let mut rest = rendered.as_str();
        while let Some((before, control, after)) = split_at_control(rest, vocabulary) {
            tokens.extend(vocabulary.encode(&unescape(before))?);
            tokens.push(control);
            rest = after;
        }
        tokens.extend(vocabulary.encode_unfinished(&(unescape(rest) + reply_start))?);
        Ok(tokens)
    }

    fn render(&self, messages: Vec<Value>) -> Result<String, minijinja::Error> {
        self.0.get_template(TEMPLATE_NAME)?.render(context! { messages, add_generation_prompt => true })
    }
}

fn name(role: ChatRole) -> &'static str {
    match role {
        ChatRole::System => "system",
        ChatRole::User => "user",
        ChatRole::Assistant => "assistant",
    }
}

fn escape(text: &str, vocabulary: &Vocabulary) -> String {
    vocabulary.controls().fold(text.replace(ESCAPE, ESCAPED_ESCAPE), |text, (spelling, _)| {
        let (first, rest) = spelling.split_at(spelling.ceil_char_boundary(1));
        text.replace(spelling, &format!("{first}{BREAK}{rest}"))
    })
}

fn unescape(text: &str) -> String {
    text.replace(BREAK, "").replace(ESCAPED_ESCAPE, ESCAPE)
}

/// Splits at the first control token, and at the longest if several start there.
fn split_at_control<'a>(text: &'a str, vocabulary: &Vocabulary) -> Option<(&'a str, TokenId, &'a str)> {
    vocabulary
        .controls()
        .filter_map(|(spelling, token)| {
            text.split_once(spelling).map(|(before, after)| (before, token, after))
        })
        .max_by_key(|(before, _, after)| Reverse((before.len(), after.len())))
}
