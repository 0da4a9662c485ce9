//! The library, from bytes to bytes. The commands are tested in `crates/dev/e2e/tests/data_routes`.
#![allow(clippy::unwrap_used)]

mod expressions;
mod generated;
mod outside;
mod reading;
mod reference;
mod sharing;
mod steps;

use std::{num::NonZero, path::Path};

use handoff_data::{Candidate, Contract, Expected, Input, Inputs, Output, Parallelism, Work};
use handoff_schemas::{
    Problem,
    data::{Format, Report, Route},
    json,
};
use serde_json::{Value, json};

/// A contract whose main input is `in`, with a program for it.
struct Trial {
    contract: Value,
    steps: Value,
    format: Format,
    parallelism: Parallelism,
    expected: Option<String>,
}

#[derive(Debug, PartialEq)]
struct Made {
    rows: String,
    issues: String,
    notes: Vec<String>,
}

impl Trial {
    /// `properties` are the input's fields. The output may be anything.
    fn new(properties: Value, steps: Value) -> Self {
        let contract = json!({
            "family": "test", "version": 1, "rule": "As the program says.",
            "inputs": { "in": { "properties": properties } }, "output": {},
            "records": "any", "issues": "allowed",
        });
        Self { contract, steps, format: Format::Jsonl, parallelism: Parallelism::default(), expected: None }
    }

    /// Sets a key of the contract, named as in `inputs/in/required`.
    fn with(mut self, key: &str, value: Value) -> Self {
        *key.split('/').fold(&mut self.contract, |within, key| &mut within[key]) = value;
        self
    }

    fn paced(mut self, threads: usize, piece_bytes: usize) -> Self {
        self.parallelism = Parallelism {
            threads: NonZero::new(threads).unwrap(),
            piece_bytes: NonZero::new(piece_bytes).unwrap(),
        };
        self
    }

    fn contract(&self) -> Result<Contract, Problem> {
        Contract::parse("test".parse().unwrap(), "test.json", self.contract.to_string().as_bytes())
    }

    fn compile(&self) -> Result<Candidate, String> {
        let program = json::from_value(json!({ "from": "in", "steps": self.steps })).unwrap();
        Candidate::new(program, &self.contract().unwrap())
    }

    /// Each file is named after its input, as in `in.csv`.
    fn run(&self, files: &[(&str, &[u8])]) -> Result<Made, Problem> {
        let name = |file: &str| file.split('.').next().unwrap().parse().unwrap();
        let inputs: Inputs<'_> =
            files.iter().map(|&(file, bytes)| (name(file), Input::bytes(file, bytes))).collect();
        let contract = self.contract().unwrap();
        let read = |text: &String| Expected::read(&Input::bytes("expected", text.as_bytes()), &contract);
        let expected = self.expected.as_ref().map(read).transpose()?;
        let work = Work {
            parallelism: self.parallelism,
            expected: expected.as_ref(),
            ..Work::quiet(&inputs, Path::new(""))
        };
        let (mut rows, mut issues, mut report) = (Vec::new(), Vec::new(), Report::new(Route::Apply));
        let output = Output { format: self.format, rows: &mut rows, issues: &mut issues };
        self.compile().unwrap().try_out(&contract).run(&work, output, &mut report)?;
        Ok(Made {
            rows: String::from_utf8(rows).unwrap(),
            issues: String::from_utf8(issues).unwrap(),
            notes: report.notes,
        })
    }

    #[track_caller]
    fn rows(&self, file: &str, text: impl AsRef<[u8]>) -> String {
        self.run(&[(file, text.as_ref())]).unwrap().rows
    }

    /// The code and the message.
    #[track_caller]
    fn error(&self, file: &str, text: impl AsRef<[u8]>) -> String {
        let problem = self.run(&[(file, text.as_ref())]).unwrap_err();
        format!("{}: {problem}", problem.code)
    }
}

#[track_caller]
fn assert_contains(message: &str, words: &str) {
    assert!(message.contains(words), "expected {words:?} in: {message}");
}
