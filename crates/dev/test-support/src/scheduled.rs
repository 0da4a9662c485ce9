//! A scheduled job whose model and destination are shell scripts, and ticks at a chosen time.

use crate::{CommandOutput, TestHome};

pub const JOB: &str = "jobs/digest.toml";
/// Adds its slot to `sent`, and fails while the file `down` exists.
pub const EFFECT: &str = r#"destinations.out = { kind = "command", argv = ["./effect"] }"#;
/// Its runs do not expire, so a test may mix `--now` with commands that use the real clock.
pub const HOURLY: &str = "schedule = \"@hourly\"\nreview = \"none\"\nexpires_after = \"90y\"";
pub const MANUAL: &str = "review = \"none\"\nexpires_after = \"90y\"";
/// Waits for the file `go`, or for a failed test to remove its home.
pub const HANG: &str = "touch hanging; while [ -e jobs ] && [ ! -e go ]; do sleep 0.2; done";
/// A model that notes each prompt, and fails while the file `flaky` exists.
pub const MODEL: &str = "prompt = \"Go ahead?\"\nmodel = { provider = \"command\", argv = [\"./model\"] }";

/// A home whose job is these lines, with the scripts that [`EFFECT`] and [`MODEL`] name.
pub fn scripted_home(keys: &[&str]) -> TestHome {
    let home = TestHome::new(&format!("{}\n", keys.join("\n")));
    home.script("effect", r#"[ ! -e down ] || exit 1; echo "$HANDOFF_SLOT" >>sent"#);
    home.script("model", r#"echo >>calls; cat >prompt; [ ! -e flaky ] && cat reply"#);
    home.write("reply", r#"{"reason":"It is time.","action":"act"}"#);
    home
}

/// A job's line for a webhook, in place of [`EFFECT`].
pub fn webhook_destination(url: &str) -> String {
    format!(r#"destinations.out = {{ kind = "webhook", url = "{url}" }}"#)
}

/// `4 07:00` is that time on 4 January 2027, in UTC.
pub fn timestamp(time: &str) -> String {
    let (day, clock) = time.split_once(' ').expect("a day and a time");
    format!("2027-01-{day:0>2}T{clock}:00Z")
}

/// The id of the run whose slot is this [`timestamp`].
pub fn run_id_at(time: &str) -> String {
    timestamp(time).replace(':', "")
}

/// Each `time` is written as [`timestamp`] reads it.
impl TestHome {
    pub fn planner_tick_at(&self, time: &str) -> CommandOutput {
        self.planner(&["tick", "--now", &timestamp(time)])
    }

    pub fn executor_tick_at(&self, time: &str) -> CommandOutput {
        self.executor(&["tick", "--now", &timestamp(time)])
    }

    /// Runs the planner's tick and then the executor's, and returns the executor's output.
    pub fn both_ticks_at(&self, time: &str) -> CommandOutput {
        self.planner_tick_at(time);
        self.executor_tick_at(time)
    }
}
