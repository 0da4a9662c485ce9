//! One effect of a plan, with its id.

use handoff_protocol::EffectId;
use handoff_schemas::{
    decision::Effect,
    plan::{Expected, Plan},
};

/// `plan.json` lists what an effect does under `decision.steps`, and its id under `result`. This joins the two.
#[derive(Clone, Debug)]
pub struct PlannedEffect<'a> {
    pub id: EffectId,
    pub effect: &'a Effect,
    pub expected: &'a Expected,
}

impl<'a> PlannedEffect<'a> {
    /// In the order in which they are sent.
    pub fn all(plan: &'a Plan) -> impl Iterator<Item = Self> {
        plan.effects().map(Self::new)
    }

    pub fn find(plan: &'a Plan, id: &str) -> Option<Self> {
        plan.effects().find(|(_, expected)| expected.step == id).map(Self::new)
    }

    fn new((effect, expected): (&'a Effect, &'a Expected)) -> Self {
        Self { id: expected.step.as_str().into(), effect, expected }
    }
}
