//! Runs a pipeline's steps in order, each by its trusted skill.

use std::{collections::HashMap, path::Path};

use handoff_schemas::{
    Code, Name, Problem,
    data::{Format, InputRecord, OnIssues, Part, PipelineStep, Report, StepRecord, Wire},
};
use indexmap::IndexMap;
use tempfile::NamedTempFile;

use crate::{
    Contract, Expected, Input, Library, Output, Parallelism, Pipeline,
    delivery::{OutputSinks, deliver},
    interpreter::{ISSUE_COLUMNS, Interpreter, StepSinks},
    skill::Runnable,
    write::{Sink, unwritable},
};

pub type Inputs<'a> = IndexMap<Name, Input<'a>>;

pub struct Work<'a> {
    pub inputs: &'a Inputs<'a>,
    pub expected: Option<&'a Expected>,
    /// A folder for the rows between steps.
    pub scratch: &'a Path,
    pub parallelism: Parallelism,
    /// Told when a step starts, with the size of its inputs if that is known.
    pub on_step: &'a dyn Fn(&Name, Option<u64>),
    /// Told of each run of bytes that has been read.
    pub on_bytes: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Work<'a> {
    /// With no expected result and no word of progress.
    pub fn quiet(inputs: &'a Inputs<'a>, scratch: &'a Path) -> Self {
        Self {
            inputs,
            expected: None,
            scratch,
            parallelism: Parallelism::default(),
            on_step: &|_, _| {},
            on_bytes: &|_| {},
        }
    }
}

pub struct Flow {
    pipeline: Pipeline,
    /// One for each step.
    programs: Vec<Runnable>,
}

impl Flow {
    /// Finds every step's skill, so that no step is run for nothing.
    pub fn new(pipeline: Pipeline, library: Library<'_>) -> Result<Self, Problem> {
        let program = |(_, contract): &(_, Contract)| Ok(library.skill(contract)?.runnable());
        Ok(Self { programs: pipeline.steps.iter().map(program).collect::<Result<_, Problem>>()?, pipeline })
    }

    pub(crate) fn of_one(contract: &Contract, program: Runnable) -> Self {
        Self { pipeline: Pipeline::of_contract(contract.clone()), programs: vec![program] }
    }

    /// The contract that the output keeps.
    pub fn contract(&self) -> &Contract {
        self.pipeline.output()
    }

    /// Fills in `report` as it goes, so that after a failure it has the steps that were completed.
    pub fn run(&self, work: &Work<'_>, output: Output<'_>, report: &mut Report) -> Result<(), Problem> {
        self.pipeline.require_inputs(work.inputs)?;
        let columns = &self.programs.last().expect("a pipeline has a step").compiled.columns;
        deliver(columns, output, work.expected, report, |sinks, report| {
            let mut between = HashMap::new();
            (0..self.programs.len()).try_for_each(|index| {
                let done = self.run_step(index, work, sinks, &mut between, report);
                let id = &self.pipeline.steps[index].0.id;
                done.map_err(|problem| {
                    if self.programs.len() > 1 { problem.about(format!("step `{id}`")) } else { problem }
                })
            })
        })
    }

    fn run_step(
        &self,
        index: usize,
        work: &Work<'_>,
        sinks: &mut OutputSinks<'_>,
        between: &mut HashMap<Wire, NamedTempFile>,
        report: &mut Report,
    ) -> Result<(), Problem> {
        let (step, contract) = &self.pipeline.steps[index];
        let program = &self.programs[index];
        let input = |wire: &Wire| match wire {
            Wire::Input(name) => work.inputs[name].clone(),
            Wire::Step(..) => Input::file_called(wire, between[wire].path()),
        };
        let inputs: Inputs<'_> = step.inputs.iter().map(|(name, wire)| (name.clone(), input(wire))).collect();
        (work.on_step)(&step.id, inputs.values().map(Input::size).sum());

        let is_last = index + 1 == self.programs.len();
        let mut onward = Vec::new();
        for part in Part::ALL.into_iter().filter(|part| self.pipeline.reads(&step.id, *part)) {
            let file = NamedTempFile::new_in(work.scratch).map_err(|error| unwritable(&error))?;
            let out = Box::new(file.reopen().map_err(|error| unwritable(&error))?);
            let sink = match part {
                Part::Rows => Sink::start(Format::Jsonl, &program.compiled.columns, out),
                Part::Issues => Sink::start(Format::Jsonl, &ISSUE_COLUMNS, out),
            };
            onward.push((part, sink.map_err(|error| unwritable(&error))?));
            between.insert(Wire::Step(step.id.clone(), part), file);
        }
        let mut step_sinks = StepSinks { step: &step.id, rows: Vec::new(), issues: Vec::new() };
        if is_last {
            step_sinks.rows.extend(&mut sinks.rows);
        }
        if step.issues == OnIssues::Carry {
            step_sinks.issues.extend(&mut sinks.issues);
        }
        for (part, sink) in &mut onward {
            if *part == Part::Rows { step_sinks.rows.push(sink) } else { step_sinks.issues.push(sink) }
        }

        let mut interpreter =
            Interpreter::new(contract, &program.compiled, work.parallelism, work.on_bytes, step_sinks);
        let ran = interpreter.run(&inputs);
        report.notes.append(&mut interpreter.notes);
        ran?;
        for read in &interpreter.read {
            record_input(step, read, report)?;
        }
        let counts = interpreter.counts;
        let is_handled = step.issues != OnIssues::Stop || self.pipeline.reads(&step.id, Part::Issues);
        if !is_handled && let Some(first) = counts.first_issue {
            let message =
                format!("nothing takes its issues, and it reported {}. The first: {first}", counts.issues);
            let hint = format!(
                r#"fix the data, wire `{}.issues` to an input, or add "issues": "carry" or "drop""#,
                step.id
            );
            return Err(Problem::new(Code::TooManyIssues, message, hint));
        }
        report.rows = if is_last { counts.rows } else { 0 };
        report.issues += if step.issues == OnIssues::Carry { counts.issues } else { 0 };
        report.steps.push(StepRecord {
            id: step.id.clone(),
            inputs: interpreter.read,
            rows: counts.rows,
            issues: counts.issues,
            ..contract.record(program.skill_sha256)
        });
        Ok(())
    }
}

/// Lists a file that a step read, once, under the name that it was given by.
fn record_input(step: &PipelineStep, read: &InputRecord, report: &mut Report) -> Result<(), Problem> {
    let Wire::Input(name) = &step.inputs[&read.name] else { return Ok(()) };
    match report.inputs.iter().find(|earlier| earlier.name == *name) {
        None => report.inputs.push(InputRecord { name: name.clone(), ..read.clone() }),
        Some(earlier) if earlier.sha256 == read.sha256 => {}
        Some(_) => {
            let message = format!("{} was read twice, and was not the same the second time", read.from);
            return Err(Problem::new(
                Code::InputFailed,
                message,
                "give a file that nothing is writing to, not a pipe",
            ));
        }
    }
    Ok(())
}
