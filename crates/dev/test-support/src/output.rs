//! What a binary printed, and the contract that every acting command keeps.

use std::process::Output;

use serde_json::Value;

#[derive(Debug)]
pub struct CommandOutput {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the binaries print UTF-8");
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl CommandOutput {
    /// The one JSON line on stdout.
    #[track_caller]
    pub fn json_line(&self) -> Value {
        assert_eq!(self.stdout.lines().count(), 1, "expected one line: {self:#?}");
        serde_json::from_str(&self.stdout).expect("the line is JSON")
    }

    /// The status, with the error's code if there is one: `published`, or `refused tampered`.
    #[track_caller]
    pub fn status(&self) -> String {
        status_of(&self.json_line())
    }

    /// The [status](Self::status) of each line, for a command that may print several.
    pub fn statuses(&self) -> Vec<String> {
        let parse = |line| serde_json::from_str(line).expect("each line is JSON");
        self.stdout.lines().map(|line| status_of(&parse(line))).collect()
    }

    /// Asserts the [status](Self::status), and the exit code that goes with it.
    #[track_caller]
    pub fn assert_status(self, status: &str) -> Self {
        assert_eq!(self.status(), status, "{self:#?}");
        let code = match status.split(' ').next() {
            Some("sealed" | "published" | "skipped" | "finished") => 0,
            Some("failed" | "invalid" | "stopped") => 1,
            Some("error") => 2,
            Some("refused") => 3,
            Some("waiting") => 4,
            Some("in_doubt") => 5,
            _ => 75,
        };
        self.assert_exit_code(code)
    }

    /// Asserts the status of each line, and the exit code.
    #[track_caller]
    pub fn assert_statuses(self, statuses: &[&str], code: i32) -> Self {
        assert_eq!(self.statuses(), statuses, "{self:#?}");
        self.assert_exit_code(code)
    }

    #[track_caller]
    pub fn assert_exit_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that it succeeded and printed nothing.
    #[track_caller]
    pub fn assert_silent(&self) {
        assert_eq!((&*self.stdout, &*self.stderr, self.code), ("", "", Some(0)));
    }

    /// For a message that quotes another program, or whose words depend on timing. Any other gets a snapshot.
    #[track_caller]
    pub fn assert_stderr_contains(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "expected {words:?} in:\n{}", self.stderr);
        self
    }
}

fn status_of(line: &Value) -> String {
    let mut words: Vec<_> =
        [&line["status"], &line["error"]["code"]].iter().filter_map(|word| word.as_str()).collect();
    words.dedup();
    words.join(" ")
}
