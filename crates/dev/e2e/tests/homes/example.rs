//! One of the homes as `planner init` writes it, and the commands of its README.

use std::{cell::RefCell, collections::BTreeSet, ops::Deref};

use handoff_e2e::{Code, Form, Shell, code_of, wait_for_a_new_slot};
use handoff_test_support::{CommandOutput, TestHome};

pub struct Example {
    reader: Shell,
    followed: RefCell<BTreeSet<String>>,
}

impl Deref for Example {
    type Target = TestHome;

    fn deref(&self) -> &TestHome {
        &self.reader
    }
}

impl Example {
    pub fn init(name: &str, variables: &[(&str, &str)]) -> Self {
        let example = Self { reader: Shell::new(variables), followed: RefCell::default() };
        example.shell_stdout(&format!("planner init --example {name}"));
        example
    }

    fn blocks(&self) -> impl Iterator<Item = Code> {
        code_of(&self.read("README.md"))
            .into_iter()
            .filter(|code| matches!(&code.form, Form::Block { language, .. } if language == "sh"))
    }

    /// Runs the commands under a heading of the README, up to the first that fails.
    #[track_caller]
    pub fn follow(&self, heading: &str) -> CommandOutput {
        let block = self.blocks().find(|block| block.heading == heading);
        self.followed.borrow_mut().insert(heading.into());
        self.reader.enter(&block.expect("the README has commands under that heading").text)
    }

    /// Asserts that the commands under a heading succeed, and that the runs which they report end so.
    #[track_caller]
    pub fn follow_to(&self, heading: &str, statuses: &[&str]) -> CommandOutput {
        let output = self.follow(heading);
        let lines = output.stdout.lines().filter(|line| line.starts_with(r#"{"run":"#));
        let reported =
            CommandOutput { code: None, stdout: lines.collect::<Vec<_>>().join("\n"), stderr: String::new() };
        assert_eq!(output.code, Some(0), "{output:#?}");
        assert_eq!(reported.statuses(), statuses, "{output:#?}");
        output
    }

    #[track_caller]
    pub fn assert_whole_readme_was_followed(&self) {
        assert_eq!(self.followed.borrow().len(), self.blocks().count());
    }

    /// The folder that the README's `$run` names.
    pub fn run_folder(&self) -> String {
        self.reader.enter(r#"printf %s "$run""#).stdout
    }

    /// Plans a job outside the README, and returns the run's folder.
    #[track_caller]
    pub fn plan_now(&self, job: &str) -> String {
        wait_for_a_new_slot();
        self.planner(&["plan", job]).assert_status("sealed").json_line()["run"]
            .as_str()
            .expect("a folder")
            .into()
    }

    /// Runs what a person would do around the home, and returns what it printed.
    #[track_caller]
    pub fn shell_stdout(&self, script: &str) -> String {
        let output = self.shell(&format!("set -e\n{script}"));
        assert_eq!(output.code, Some(0), "{script}: {output:#?}");
        output.stdout.trim().into()
    }
}
