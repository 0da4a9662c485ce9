//! What a binary printed, and the contract that every acting command keeps.

use std::process::Output;

use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the binaries print UTF-8");
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    /// The one JSON line on stdout.
    #[track_caller]
    pub fn line(&self) -> Value {
        assert_eq!(self.stdout.lines().count(), 1, "expected one line: {self:#?}");
        serde_json::from_str(&self.stdout).expect("the line is JSON")
    }

    /// The status, with the error's code if there is one: `published`, or `refused tampered`.
    #[track_caller]
    pub fn verdict(&self) -> String {
        let line = self.line();
        let mut words: Vec<_> =
            [&line["status"], &line["error"]["code"]].iter().filter_map(|word| word.as_str()).collect();
        words.dedup();
        words.join(" ")
    }

    /// Asserts the verdict, and the exit code that goes with it.
    #[track_caller]
    pub fn is(self, verdict: &str) -> Self {
        assert_eq!(self.verdict(), verdict, "{self:#?}");
        let code = match verdict.split(' ').next() {
            Some("sealed" | "published" | "skipped" | "finished") => 0,
            Some("failed" | "invalid" | "stopped") => 1,
            Some("error") => 2,
            Some("refused") => 3,
            Some("waiting") => 4,
            Some("in_doubt") => 5,
            _ => 75,
        };
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// The verdict of each line, for a command that may print several.
    pub fn verdicts(&self) -> Vec<String> {
        let of_line = |line: &str| Self { code: None, stdout: line.into(), stderr: String::new() }.verdict();
        self.stdout.lines().map(of_line).collect()
    }

    /// Asserts that a person was told this, on stderr.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "expected {words:?} in:\n{}", self.stderr);
        self
    }
}
