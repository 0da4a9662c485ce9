//! A triage job whose tracker is a script.

use handoff_e2e::{can_reply, use_canned_model};
use handoff_test_support::{
    CommandOutput, TestHome,
    scheduled::{HOURLY, run_id_at},
};
use serde_json::{Value, json};

const TRIAGE: &str = r#"prompt = "Triage."
actions = ["act"]
inputs.issues = { file = "issues.json", unseen = true, id = "/number", skip_if_empty = true }
inputs.guide.file = "guide.md"

[artifacts.reply]
kind = "message"
each = "issue"
links = { from = "inputs" }

[destinations.tracker]
kind = "command"
argv = ["./tracker", "{issue}"]
exits = { failed = [3] }

[[steps]]
id = "answer"
to = "tracker"
send = "reply"
times = { min = 0, max = 30 }
key = ["issue"]
params.issue = { from = "inputs.issues", field = "/number" }
on_failure = "skip_item"

[[steps]]
id = "close"
to = "tracker"
times = { min = 0, max = 30 }
key = ["issue"]
params.issue = { from = "inputs.issues", field = "/number" }
on_failure = "skip_item"
"#;

/// It refuses the instance that `refused` lists, and loses the reply to the one in `unheard`.
pub const TRACKER: &str = r#"! grep -sqxF "$HANDOFF_STEP" refused || exit 3
    echo "$HANDOFF_STEP" >>sent
    printf '{"url": "https://example.org/%d"}' "$(wc -l <sent)"
    ! grep -sqxF "$HANDOFF_STEP" unheard"#;

pub fn home_with(job: &str) -> TestHome {
    let home = TestHome::new(&format!("{HOURLY}\n{job}"));
    home.write("handoff.toml", "");
    home.write("sent", "");
    home.script("tracker", TRACKER);
    use_canned_model(&home);
    home
}

/// Its issues are 1 to `count`.
pub fn triage(count: u32) -> TestHome {
    let home = home_with(TRIAGE);
    let issue = |n| {
        let body = format!("Word{n}x needs {n}00 rows, see https://example.org/issue/{n}");
        json!({ "number": n, "title": format!("Question {n}"), "body": body })
    };
    home.write("issues.json", (1..=count).map(issue).collect::<Value>().to_string());
    home.write("guide.md", "Export is in the File menu: https://example.org/guide\n");
    says(&home, "reply", "Open the File menu.");
    home
}

pub fn says(home: &TestHome, purpose: &str, text: &str) {
    can_reply(home, purpose, json!({ "text": text }));
}

/// Each is written as its instance, such as `answer[1]`.
pub fn steps(instances: &str) -> Value {
    let step = |instance: &str| {
        let (id, issue) = instance.trim_end_matches(']').split_once('[').expect("an instance");
        json!({ "id": id, "params": { "issue": issue.parse::<u32>().expect("a number") } })
    };
    instances.split_whitespace().map(step).collect()
}

pub fn chooses(home: &TestHome, instances: &str) {
    can_reply(home, "decision", json!({ "steps": steps(instances) }));
}

/// The effects since this was last asked.
pub fn take_sent(home: &TestHome) -> String {
    let (all, known) = (home.lines_of("sent"), home.lines_of("counted").len());
    home.write("counted", home.read("sent"));
    all[known..].join(" ")
}

/// A time on the fixture's day.
pub fn hour(hour: u32) -> String {
    format!("4 {hour:02}:00")
}

pub fn folder(at: u32) -> String {
    format!("runs/digest/{}", run_id_at(&hour(at)))
}

pub fn tick(home: &TestHome, at: u32) -> CommandOutput {
    home.both_ticks_at(&hour(at))
}

pub fn shown(home: &TestHome, at: u32) -> Vec<u64> {
    let issues = home.read(&format!("{}/inputs/issues.txt", folder(at)));
    let issues: Vec<Value> = serde_json::from_str(&issues).unwrap_or_default();
    issues.iter().filter_map(|issue| issue["number"].as_u64()).collect()
}

/// What the model was shown for each text that it wrote, by the text's name, in any order of calls.
pub fn prompt_for(home: &TestHome, run: &str, text: &str) -> String {
    let calls = home.lines_of(&format!("{run}/transcript.jsonl"));
    let is_its = |call: &String| serde_json::from_str::<Value>(call).expect("JSON")["purpose"] == text;
    let found: String = calls.into_iter().filter(is_its).collect();
    assert!(!found.is_empty(), "no call was for {text}");
    found
}
