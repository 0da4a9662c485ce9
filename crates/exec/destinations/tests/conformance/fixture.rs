//! A home whose one job sends to one receiver.

use std::process::{Child, Stdio};

use handoff_test_support::standins::{EDITED_FILE, Receiver, Sends};
use handoff_test_support::{CommandOutput, RUN, SLOT, TestHome};
use serde_json::{Value, json};

pub struct DestinationFixture {
    pub home: TestHome,
    pub receiver: Receiver,
}

impl DestinationFixture {
    /// The step sends the artifact `text`, which has these keys. `more` is for the destination.
    ///
    /// It is named after the receiver's mark, so that on a server that tests share, its key is its own.
    pub fn new(receiver: Receiver, artifact: &str, more: &str) -> Self {
        let Receiver { settings, step, earlier, token, mark, .. } = &receiver;
        // So that the earlier steps can be done before a test begins.
        let when = if earlier.is_empty() { "" } else { "when = ['test', '-e', 'begun']" };
        let (artifact, send) = match artifact {
            "" => (String::new(), ""),
            keys => (format!("[artifacts.text]\n{keys}"), "send = 'text'"),
        };
        let home = TestHome::new(&format!(
            "prompt = 'Write.'\nreview = 'none'\n{artifact}\n[destinations.there]\n{settings}{more}\n\
            {earlier}[[steps]]\nid = '{mark}'\nto = 'there'\n{send}\n{when}\n{step}\n"
        ));
        home.write("token", token);
        // What a killed executor leaves there goes with the home.
        let temporary = home.path("jobs").display().to_string();
        let home = home.with_variable("TMPDIR", &temporary);
        Self { home, receiver }
    }

    /// With a sealed run, in which only the receiver's own step is left to do.
    pub fn sealed(receiver: Receiver, more: &str) -> Self {
        let (path, old) = EDITED_FILE;
        let artifact = match receiver.sends {
            Sends::Article => "kind = 'article'".into(),
            Sends::Edit => {
                format!("kind = 'edit'\nfiles.'{path}' = 'inputs.old'\n[inputs.old]\nfile = 'old'")
            }
            Sends::Word(_) => String::new(),
        };
        let fixture = Self::new(receiver, &artifact, more);
        let Self { home, receiver } = &fixture;
        let line = format!("Café ☕ is open: {}.\n", receiver.mark);
        match receiver.sends {
            Sends::Article => fixture.seal(
                &json!({ "title": "This week", "tags": ["rust"] }),
                &format!("{line}\n```\nmake\n```\n"),
            ),
            Sends::Edit => {
                home.write("old", old);
                let header = format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n");
                home.write("draft/text.patch", format!("{header}@@ -1 +1,2 @@\n {old}+{line}"));
                fixture.seal_steps(&json!([]))
            }
            Sends::Word(_) => fixture.seal_steps(&json!([])),
        }
        .assert_status("sealed");
        if !receiver.earlier.is_empty() {
            let first_commit =
                r"printf 'commit refs/heads/main\ncommitter A <a@example.org> 0 +0000\ndata 0\n'";
            home.shell(&format!("git init -q --bare --template= site.git; {first_commit} | git -C site.git fast-import --quiet"))
                .assert_silent();
            home.run().assert_status("deferred condition");
            home.write("begun", "");
        }
        fixture
    }

    pub fn seal(&self, content: &Value, body: &str) -> CommandOutput {
        self.home.draft(&json!({ "action": "act", "content": { "text": content } }), &[("text", body)]);
        self.home.seal_draft(SLOT)
    }

    pub fn seal_steps(&self, steps: &Value) -> CommandOutput {
        self.home.draft(&json!({ "action": "act", "steps": steps }), &[]);
        self.home.seal_draft(SLOT)
    }

    pub fn run(&self) -> CommandOutput {
        self.home.run()
    }

    pub fn run_with(&self, variable: &str, value: &str) -> CommandOutput {
        self.home
            .command("executor")
            .args(["run", RUN])
            .env(variable, value)
            .output()
            .expect("it starts")
            .into()
    }

    pub fn start(&self) -> Child {
        let mut executor = self.home.command("executor");
        executor.args(["run", RUN]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("it starts")
    }

    /// Runs as ticks would, until the run is no longer deferred.
    pub fn run_to_the_end(&self) -> CommandOutput {
        let mut runs = std::iter::repeat_with(|| self.run()).take(50);
        runs.find(|output| output.code != Some(75))
            .unwrap_or_else(|| panic!("still deferred: {:#?}", self.run()))
    }

    #[track_caller]
    pub fn assert_effects(&self, count: usize) {
        let effects = self.receiver.effects();
        assert_eq!(effects.len(), count, "{effects:#?}");
    }

    #[track_caller]
    pub fn effect(&self) -> Value {
        self.assert_effects(1);
        self.receiver.effects().remove(0)
    }
}
