//! Where each call to a model is recorded.

use handoff_schemas::{Problem, json, plan::TRANSCRIPT_FILE, transcript::Call};
use handoff_store::Draft;

pub(crate) trait Transcript {
    fn record(&mut self, call: &Call) -> Result<(), Problem>;
}

impl Transcript for Draft<'_> {
    fn record(&mut self, call: &Call) -> Result<(), Problem> {
        self.append(TRANSCRIPT_FILE, json::line(call).as_bytes())
    }
}

/// For a thread that cannot reach the draft.
impl Transcript for Vec<Call> {
    fn record(&mut self, call: &Call) -> Result<(), Problem> {
        self.push(call.clone());
        Ok(())
    }
}
