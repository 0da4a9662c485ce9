//! A reader's shell, which keeps its variables and its folder from one block of commands to the next.

use std::{
    ops::Deref,
    thread,
    time::{Duration, UNIX_EPOCH},
};

use handoff_test_support::{CommandOutput, TestHome};

pub struct Shell(TestHome);

impl Deref for Shell {
    type Target = TestHome;

    fn deref(&self) -> &TestHome {
        &self.0
    }
}

impl Shell {
    /// Starts in an empty folder, where neither the developer's git settings nor a real model can be reached.
    pub fn new(variables: &[(&str, &str)]) -> Self {
        let own = [
            ("no_proxy", "127.0.0.1"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_AUTHOR_NAME", "Developer"),
            ("GIT_COMMITTER_NAME", "Developer"),
            ("EMAIL", "developer@example.org"),
            ("HF_HUB_OFFLINE", "1"),
            ("HF_HUB_CACHE", "no-models"),
        ];
        let with = |home: TestHome, (name, value): &(&str, &str)| home.with_variable(name, value);
        Self(own.iter().chain(variables).fold(TestHome::empty(), with))
    }

    /// Runs commands, up to the first that fails.
    pub fn enter(&self, commands: &str) -> CommandOutput {
        if commands.contains("planner plan") || commands.contains("planner seal") {
            wait_for_a_new_slot();
        }
        let resume = r#"set -a; touch "$0"; . "$0"; cd "$PWD"; trap '{ export -p; declare -f; } >"$0"' EXIT"#;
        let mut bash = self.command("bash");
        bash.args(["-euo", "pipefail", "-c", &format!("{resume}\n{commands}")]).arg(self.path(".shell"));
        bash.output().expect("bash starts").into()
    }
}

/// A manual run's slot is the second in which it starts.
pub fn wait_for_a_new_slot() {
    let now = UNIX_EPOCH.elapsed().expect("it is after 1970");
    thread::sleep(Duration::from_secs(now.as_secs() + 1) - now);
}
