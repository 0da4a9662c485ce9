//! Both binaries with nobody watching: ticks, notices, status, memory, pruning and units.

mod engine_seats;
mod executor_ticks;
mod feeds;
mod memory;
mod notices;
mod permissions;
mod planner_ticks;
mod pruning;
mod real_cron;
mod status;
mod units;
mod year;

use handoff_test_support::{Ran, TestHome};

const JOB: &str = "jobs/digest.toml";
/// Adds its slot to `sent`, unless the file `down` says how to fail.
const EFFECT: &str = r#"destinations.out = { kind = "command", argv = ["./effect"] }"#;
/// Its runs do not expire, so a test may mix `--now` with commands that use the real clock.
const HOURLY: &str = "schedule = \"@hourly\"\nreview = \"none\"\nexpires_after = \"90y\"";
const MANUAL: &str = "review = \"none\"\nexpires_after = \"90y\"";
/// Waits for the file `go`, or for a failed test to remove its home.
const HANG: &str = "touch hanging; while [ -e jobs ] && [ ! -e go ]; do sleep 0.2; done";
/// A model that notes each prompt, and fails while the file `flaky` exists.
const MODEL: &str = "prompt = \"Go ahead?\"\nmodel = { provider = \"command\", argv = [\"./model\"] }";

fn home(keys: &[&str]) -> TestHome {
    let home = TestHome::new(&format!("{}\n", keys.join("\n")));
    home.script("effect", r#"[ ! -e down ] || exit 1; echo "$HANDOFF_SLOT" >>sent"#);
    home.script("model", r#"echo >>calls; cat >prompt; [ ! -e flaky ] && cat reply"#);
    home.write("reply", r#"{"reason":"It is time.","action":"act"}"#);
    home
}

/// `4 07:00` is that time on 4 January 2027, in UTC.
fn at(time: &str) -> String {
    let (day, clock) = time.split_once(' ').expect("a day and a time");
    format!("2027-01-{day:0>2}T{clock}:00Z")
}

fn run_of(time: &str) -> String {
    at(time).replace(':', "")
}

trait Ticks {
    fn plans(&self, time: &str) -> Ran;
    fn acts(&self, time: &str) -> Ran;
    fn lines_of(&self, file: &str) -> Vec<String>;
    fn remove(&self, file: &str);

    /// Both ticks, and the executor's answer.
    fn ticks(&self, time: &str) -> Ran {
        self.plans(time);
        self.acts(time)
    }
}

impl Ticks for TestHome {
    fn plans(&self, time: &str) -> Ran {
        self.planner(&["tick", "--now", &at(time)])
    }

    fn acts(&self, time: &str) -> Ran {
        self.executor(&["tick", "--now", &at(time)])
    }

    fn lines_of(&self, file: &str) -> Vec<String> {
        std::fs::read_to_string(self.path(file)).unwrap_or_default().lines().map(String::from).collect()
    }

    fn remove(&self, file: &str) {
        std::fs::remove_file(self.path(file)).expect(file);
    }
}

trait Tells: Sized {
    /// Asserts each line's verdict, and the exit code.
    fn tells(self, verdicts: &[&str], code: i32) -> Self;
    fn is_silent(&self);
}

impl Tells for Ran {
    #[track_caller]
    fn tells(self, verdicts: &[&str], code: i32) -> Self {
        assert_eq!(
            (self.verdicts(), self.code),
            (verdicts.iter().map(|v| v.to_string()).collect(), Some(code)),
            "{self:#?}"
        );
        self
    }

    #[track_caller]
    fn is_silent(&self) {
        assert_eq!((&*self.stdout, &*self.stderr, self.code), ("", "", Some(0)));
    }
}
