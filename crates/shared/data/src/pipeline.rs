//! A pipeline whose connections have been checked against its contracts.

use handoff_schemas::{
    Code, Name, Problem,
    data::{OnIssues, Part, PipelineFile, PipelineStep, Wire},
    text::{list, suggest},
};
use indexmap::IndexSet;

use crate::{Contract, Inputs, Library, contract::require_inputs, interpreter::ISSUE_COLUMNS, shape::Shape};

const STEPS_MAX: usize = 100;

#[derive(Debug)]
pub struct Pipeline {
    pub(crate) steps: Vec<(PipelineStep, Contract)>,
}

impl Pipeline {
    /// One contract, which reads the inputs of its own names and passes its issues on.
    pub fn of_contract(contract: Contract) -> Self {
        let inputs = contract.inputs.keys().map(|name| (name.clone(), Wire::Input(name.clone()))).collect();
        let name = contract.name.clone();
        Self {
            steps: vec![(
                PipelineStep { id: name.clone(), contract: name, inputs, issues: OnIssues::Carry },
                contract,
            )],
        }
    }

    pub fn new(file: PipelineFile, library: Library<'_>) -> Result<Self, Problem> {
        if !(1..=STEPS_MAX).contains(&file.steps.len()) {
            return Err(wrong(format!("a pipeline has 1 to {STEPS_MAX} steps"), "fix `steps`"));
        }
        let mut pipeline = Self { steps: Vec::new() };
        for step in file.steps {
            let checked = library
                .contract(&step.contract)
                .and_then(|contract| pipeline.check(&step, &contract).map(|()| contract));
            let contract = checked.map_err(|problem| problem.about(format!("step `{}`", step.id)))?;
            pipeline.steps.push((step, contract));
        }
        let is_unread = |step: &&PipelineStep| Part::ALL.iter().all(|part| !pipeline.reads(&step.id, *part));
        match pipeline.steps.iter().rev().skip(1).map(|(step, _)| step).find(is_unread) {
            Some(PipelineStep { id, .. }) => Err(wrong(
                format!("no later step reads what step `{id}` gives"),
                format!("wire `{id}.rows` to an input, or remove the step: the output is the last step's"),
            )),
            None => Ok(pipeline),
        }
    }

    pub fn steps(&self) -> &[(PipelineStep, Contract)] {
        &self.steps
    }

    fn wires(&self) -> impl Iterator<Item = &Wire> {
        self.steps.iter().flat_map(|(step, _)| step.inputs.values())
    }

    /// The inputs that must be given.
    pub fn inputs(&self) -> Vec<&Name> {
        let names =
            self.wires().filter_map(|wire| if let Wire::Input(name) = wire { Some(name) } else { None });
        names.collect::<IndexSet<_>>().into_iter().collect()
    }

    pub fn require_inputs(&self, given: &Inputs<'_>) -> Result<(), Problem> {
        require_inputs(&self.inputs(), given)
    }

    pub(crate) fn reads(&self, step: &Name, part: Part) -> bool {
        self.wires().any(|wire| *wire == Wire::Step(step.clone(), part))
    }

    /// The last step's contract, which the output keeps.
    pub(crate) fn output(&self) -> &Contract {
        &self.steps.last().expect("a pipeline has a step").1
    }

    /// Holds a step against those before it.
    fn check(&self, step: &PipelineStep, contract: &Contract) -> Result<(), Problem> {
        if *step.id == *"input" || self.steps.iter().any(|(earlier, _)| earlier.id == step.id) {
            return Err(wrong(
                "that id is taken".into(),
                "give each step an id of its own, other than `input`",
            ));
        }
        if let Some(missing) = contract.inputs.keys().find(|name| !step.inputs.contains_key(*name)) {
            let hint = format!("its contract has the inputs {}", list(contract.inputs.keys()));
            return Err(wrong(format!("nothing is wired to its input `{missing}`"), hint));
        }
        for (name, wire) in &step.inputs {
            let shape = contract.input(name).map_err(|cause| wrong(cause, "remove it from `inputs`"))?;
            let Wire::Step(id, part) = wire else { continue };
            let Some((_, sender)) = self.steps.iter().find(|(earlier, _)| earlier.id == *id) else {
                let hint = suggest(id, self.steps.iter().map(|(earlier, _)| &*earlier.id).chain(["input"]));
                return Err(wrong(format!("`{wire}` is not from an earlier step"), hint));
            };
            if let Some(cause) = misfit(*part, &sender.output, shape) {
                let hint = "a connection transforms nothing; put a step between them, or fix a contract";
                return Err(wrong(format!("`{wire}` cannot be its input `{name}`: {cause}"), hint));
            }
        }
        Ok(())
    }
}

/// Why no row of the sender could pass the receiver's schema. Each row is still checked as it passes.
fn misfit(part: Part, sent: &Shape, received: &Shape) -> Option<String> {
    received.fields().filter(|field| field.is_required).find_map(|field| {
        let name = &field.name;
        match (part, sent.slot(name)) {
            (Part::Issues, _) if ISSUE_COLUMNS.contains(&name.as_str()) => None,
            (Part::Issues, _) | (Part::Rows, Err(_)) => Some(format!("it has no field `{name}`")),
            (Part::Rows, Ok(slot)) => {
                let types =
                    slot.map(|slot| sent.field(slot).types).filter(|types| !types.meets(field.types))?;
                Some(format!("its `{name}` is {}, and must be {}", types.describe(), field.types.describe()))
            }
        }
    })
}

fn wrong(cause: String, hint: impl Into<String>) -> Problem {
    Problem::new(Code::BadPipeline, cause, hint)
}
