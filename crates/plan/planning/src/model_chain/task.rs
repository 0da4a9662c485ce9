//! What a caller gives the chain to do.

use handoff_models::LogitBias;
use handoff_schemas::Code;

use super::{Conversation, TaskError};

/// One thing that is wanted of a model. It asks and checks; the chain retries, falls back and records.
pub(crate) trait ModelTask {
    type Output;

    fn labels(&self) -> TaskLabels;

    /// The words to steer a small model by. It is read from the first task that the model is given.
    fn logit_bias(&self) -> LogitBias {
        LogitBias::default()
    }

    /// Called before each model's first try.
    fn start(&mut self) {}

    /// Asks, in one call or several, and checks the result. [`TaskError::Refused`] earns another try.
    fn try_once(&mut self, conversation: &mut Conversation<'_, '_>) -> Result<Self::Output, TaskError>;

    /// A reply that was refused only for its flags, and that is better than none.
    fn last_resort(&mut self) -> Option<Self::Output> {
        None
    }
}

/// How a task appears in the transcript and in messages.
pub(crate) struct TaskLabels {
    /// The `purpose` of its calls in the transcript.
    pub purpose: String,
    /// What is refused, as in "its decision was refused 3 times".
    pub noun: String,
    /// The code and the hint for when every reply is refused.
    pub code: Code,
    pub hint: &'static str,
}
