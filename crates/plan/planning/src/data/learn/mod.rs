//! `learn`: a model writes a program from the contract alone, and cases that it never saw judge it.

mod examples;
mod grammar;

use handoff_data::{Candidate, Cases, Contract, Skill};
use handoff_schemas::{
    Code, Problem,
    data::{Program, Report},
    json, json_schema,
    transcript::Message,
};

use super::{
    asking::{Consultant, Errand, Form, Question, Refusal},
    describe,
};

/// A model reads the page that a person reads.
const LANGUAGE: &str = include_str!("../../../skills.md");
const REPLY: &str = r#"Reply with one JSON object and nothing else: {"from": ..., "steps": [...]}."#;
/// The same words whichever case failed, and however.
const FAILED_A_CASE: &str =
    "it is a valid program, but it does not do what the rule says. Read the rule again";

struct Learning<'a> {
    contract: &'a Contract,
    cases: &'a Cases,
}

impl Consultant<'_> {
    pub fn learn(&self, contract: &Contract, cases: &Cases, report: &mut Report) -> Result<Skill, Problem> {
        self.ask(&Learning { contract, cases }, report)
    }
}

impl Errand for Learning<'_> {
    type Result = Skill;
    const PURPOSE: &'static str = "learn";
    const FAILURE: (Code, &'static str) = (
        Code::NotAdmitted,
        "make the rule say all that the cases expect, use a stronger model, or give --program FILE",
    );

    fn question(&self, is_small: bool) -> Question {
        if is_small { small_question(self.contract) } else { question(self.contract) }
    }

    fn judge(&self, reply: &str, model: &str) -> Result<Skill, Refusal> {
        let program: Program = json::read(reply.as_bytes()).map_err(|error| error.to_string())?;
        let shown = json::to_value(&program);
        Candidate::new(program, self.contract)?.admit(self.contract, self.cases, Some(model.into())).map_err(
            |problem| Refusal { for_model: FAILED_A_CASE.into(), for_person: format!("{shown}: {problem}") },
        )
    }
}

fn question(Contract { file, .. }: &Contract) -> Question {
    let mut text = format!("Write the program for this contract.\nRule: {}\n", file.rule);
    for (name, schema) in &file.inputs {
        text += &format!("A row of the input `{name}`: {}\n", json::to_value(schema));
    }
    text += &format!("A row of the output: {}\n", json::to_value(&file.output));
    text += &format!("records: {}. issues: {}.\n{REPLY}", file.records, json::to_value(&file.issues));
    let system = format!("You write programs in the language that this page defines.\n\n{LANGUAGE}");
    Question {
        messages: vec![Message::system(system), Message::user(text)],
        form: Form::Schema(json_schema::program().into()),
    }
}

/// A small model learns more from a few worked examples than from a page, and a grammar keeps it to the
/// contract's own fields.
fn small_question(contract: &Contract) -> Question {
    let mut messages = vec![Message::system(format!("You turn a rule into a program. {REPLY}"))];
    for (task, program) in examples::like(contract) {
        messages.extend([Message::user(task), Message::assistant(program)]);
    }
    let inputs: String =
        contract.inputs.iter().map(|(name, shape)| format!("Input {name}: {}\n", describe(shape))).collect();
    messages.push(Message::user(format!(
        "{inputs}Output: {}\nRule: {}",
        describe(&contract.output),
        contract.file.rule
    )));
    Question { messages, form: Form::Grammar(grammar::of(contract)) }
}
