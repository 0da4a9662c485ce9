//! Says which tokens a grammar allows next. A reply made only of such tokens matches the grammar.

use llguidance::{JsonCompileOptions, Matcher, ParserFactory, api::TopLevelGrammar, toktrie::SimpleVob};

use crate::{
    Grammar, InferenceError,
    vocabulary::{TokenId, Vocabulary},
};

/// Holds the tables that every grammar over one vocabulary shares.
pub(crate) struct GrammarCompiler(ParserFactory);

impl GrammarCompiler {
    pub(crate) fn new(vocabulary: &Vocabulary) -> Result<Self, InferenceError> {
        let mut factory = ParserFactory::new_simple(&vocabulary.for_grammars()).map_err(grammar_error)?;
        // By default llguidance prints warnings, and quotes the whole grammar and reply in an error.
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self(factory))
    }

    pub(crate) fn compile(&self, grammar: &Grammar) -> Result<Constraint, InferenceError> {
        let grammar = match grammar {
            Grammar::Regex(pattern) => TopLevelGrammar::from_regex(pattern),
            Grammar::Lark(rules) => TopLevelGrammar::from_lark(rules.clone()),
            Grammar::JsonSchema(schema) => TopLevelGrammar::from_json_schema(with_options(schema)?),
        };
        let parser = self.0.create_parser(grammar).map_err(grammar_error)?;
        Ok(Constraint(Matcher::new(Ok(parser))))
    }
}

/// llguidance takes its options from a keyword inside the schema.
///
/// The separators have the spaces that models are used to, and `reply_text` removes them. Denied the
/// space after a colon, a small model opens a string with the token `",` and leaves it at that.
fn with_options(schema: &serde_json::Value) -> Result<serde_json::Value, InferenceError> {
    let mut schema = match schema {
        serde_json::Value::Object(_) => schema.clone(),
        serde_json::Value::Bool(true) => serde_json::json!({}),
        _ => return Err(grammar_error("a JSON Schema must be an object or `true`")),
    };
    JsonCompileOptions {
        item_separator: ", ".into(),
        key_separator: ": ".into(),
        whitespace_flexible: false,
        lenient: true,
        coerce_one_of: true,
        ..Default::default()
    }
    .apply_to(&mut schema);
    Ok(schema)
}

/// One reply's place in its grammar.
pub(crate) struct Constraint(Matcher);

impl Constraint {
    /// True when the reply matches and nothing can be added to it.
    pub(crate) fn is_finished(&self) -> Result<bool, InferenceError> {
        // A matcher that failed counts as stopped too.
        match self.0.get_error() {
            Some(cause) => Err(grammar_error(cause)),
            None => Ok(self.0.is_stopped()),
        }
    }

    /// The tokens that must come next, whatever the model thinks.
    pub(crate) fn forced_tokens(&mut self) -> Vec<TokenId> {
        self.0.compute_ff_tokens()
    }

    /// Includes the end of the turn only if the reply so far matches.
    pub(crate) fn allowed_tokens(&mut self) -> Result<SimpleVob, InferenceError> {
        self.0.compute_mask().map_err(|cause| grammar_error(format!("no token can come next: {cause}")))
    }

    pub(crate) fn advance(&mut self, tokens: &[TokenId]) -> Result<(), InferenceError> {
        self.0.consume_tokens(tokens).map_err(grammar_error)
    }
}

fn grammar_error(cause: impl std::fmt::Display) -> InferenceError {
    // llguidance marks the place of the details that were switched off.
    InferenceError::Grammar(format!("{cause:#}").replace("\n<non-verbose/>", ""))
}
