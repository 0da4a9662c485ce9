//! A job with a receiver, a place for notices and a heartbeat, all on one loopback server.

use std::{
    collections::HashMap,
    ops::Deref,
    process::Stdio,
    sync::{Arc, Mutex},
};

use chrono::{DateTime, TimeDelta};
use handoff_test_support::{CommandOutput, Reply, Request, Server, TestHome, wait_until};
use serde_json::Value;

pub const JOB: &str = "jobs/digest.toml";
pub const HOURLY: &str = "schedule = \"@hourly\"";
pub const DAILY: &str = "schedule = \"0 8 * * *\"";
pub const ALL: &str = "catch_up = \"all\"";
/// A receiver that drops a repeat, with no wait for an earlier request to land.
pub const KEYED: &str = "destinations.hook.idempotent = true\ndestinations.hook.lands_within = \"10ms\"";
pub const ITEMS: &str =
    r#"inputs.items = { file = "items", unseen = true, id = "/n", skip_if_empty = true }"#;
pub const SECOND_STEP: &str = "[[steps]]\nid = \"then\"\nto = \"other\"\n";

type Answer = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct JobFixture {
    pub home: TestHome,
    pub server: Server,
    answers: Arc<Mutex<HashMap<String, Arc<Answer>>>>,
}

/// Minutes after 08:00 on a day that has passed, so that the real clock finds each slot due.
pub fn at(minutes: i64) -> String {
    let start = DateTime::parse_from_rfc3339("2026-01-05T08:00:00Z").expect("a time");
    (start + TimeDelta::minutes(minutes)).format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn id(minutes: i64) -> String {
    at(minutes).replace(':', "")
}

pub fn run(minutes: i64) -> String {
    format!("digest/{}", id(minutes))
}

impl JobFixture {
    /// A job with no prompt, whose step `send` calls `/hook`. Its runs neither wait nor expire.
    pub fn new(keys: &[&str]) -> Self {
        let answers = Arc::<Mutex<HashMap<String, Arc<Answer>>>>::default();
        let shared = answers.clone();
        let server = Server::start(move |request| {
            let answer = shared.lock().expect("no panic").get(&request.path).cloned();
            answer.map_or(Reply::text(200, "{}"), |answer| answer(request))
        });
        let url = &server.url;
        let hooks: String = ["hook", "other", "ops"]
            .map(|name| {
                format!(
                    "destinations.{name}.kind = \"webhook\"\ndestinations.{name}.url = \"{url}/{name}\"\n"
                )
            })
            .concat();
        let home = TestHome::new(&format!(
            "review = \"none\"\nexpires_after = \"90y\"\nnotify.to = \"ops\"\nheartbeat = \"{url}/beat\"\n{hooks}{}\n\
             [[steps]]\nid = \"send\"\nto = \"hook\"\n",
            keys.join("\n")
        ));
        home.write("items", r#"[{"n": 1}]"#);
        Self { home: home.with_variable("USER", "editor"), server, answers }
    }

    pub fn append_to_job(&self, text: &str) {
        self.write(JOB, self.read(JOB) + text + "\n");
    }

    pub fn add_key(&self, key: &str) {
        self.write(JOB, format!("{key}\n{}", self.read(JOB)));
    }

    pub fn answer_with(&self, path: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.answers.lock().expect("no panic").insert(path.into(), Arc::new(Box::new(answer)));
    }

    pub fn answer(&self, path: &str, status: u16) {
        self.answer_with(path, move |_| Reply::text(status, "{}"));
    }

    pub fn lose_replies(&self, path: &str) {
        self.answer_with(path, |_| Reply::Drop);
    }

    pub fn planner_tick_at_minute(&self, minutes: i64) -> CommandOutput {
        self.planner(&["tick", "--now", &at(minutes)])
    }

    pub fn executor_tick_at_minute(&self, minutes: i64) -> CommandOutput {
        self.executor(&["tick", "--now", &at(minutes)])
    }

    pub fn both_ticks_at_minute(&self, minutes: i64) -> CommandOutput {
        self.planner_tick_at_minute(minutes);
        self.executor_tick_at_minute(minutes)
    }

    /// Kills a tick once its next request to `/hook` has arrived, and before any answer.
    pub fn kill_tick_while_sending(&self, minutes: i64) {
        let before = self.sent("/hook").len();
        self.answer_with("/hook", |_| Reply::Hang);
        let mut command = self.command("executor");
        command.args(["tick", "digest", "--now", &at(minutes)]).stdout(Stdio::null()).stderr(Stdio::null());
        let mut tick = command.spawn().expect("the executor starts");
        wait_until("the request arrives", || self.sent("/hook").len() > before);
        tick.kill().and_then(|()| tick.wait()).expect("it is our child");
        self.answer("/hook", 200);
    }

    fn bodies(&self, path: &str) -> Vec<Value> {
        self.server.requests().iter().filter(|request| request.path == path).map(Request::json).collect()
    }

    /// The run of each request to this path.
    pub fn sent(&self, path: &str) -> Vec<String> {
        self.bodies(path).iter().map(|body| text(&body["run"])).collect()
    }

    pub fn notification_titles(&self) -> Vec<String> {
        self.bodies("/ops").iter().map(|body| text(&body["title"]).replace("digest: ", "")).collect()
    }

    pub fn notification_bodies(&self) -> Vec<String> {
        self.bodies("/ops").iter().map(|body| text(&body["body"])).collect()
    }

    /// What a monitor is left with: `up`, `down`, or `none` if it has only been sent logs.
    pub fn heartbeat(&self) -> &'static str {
        let word = |request: &Request| match &*request.path {
            "/beat" => Some("up"),
            "/beat/fail" => Some("down"),
            _ => None,
        };
        self.server.requests().iter().rev().find_map(word).unwrap_or("none")
    }

    /// The job's state, then the cause of each alarm.
    #[track_caller]
    pub fn status(&self, minutes: i64) -> String {
        let output = self.executor(&["status", "digest", "--json", "--now", &at(minutes)]);
        let line = output.json_line();
        let state = text(&line["state"]);
        assert_eq!(output.code == Some(0), ["ok", "waiting", "paused"].contains(&&*state), "{output:#?}");
        let alarms = line["troubles"].as_array().into_iter().flatten().filter(|one| one["is_alarm"] == true);
        let mut words: Vec<_> = [state].into_iter().chain(alarms.map(|one| text(&one["cause"]))).collect();
        words.dedup();
        words.join(", ")
    }

    pub fn listed(&self, flags: &[&str]) -> Vec<Value> {
        let lines = self.executor(&[&["list", "--json"], flags].concat()).stdout;
        lines.lines().map(|line| serde_json::from_str(line).expect("a line of JSON")).collect()
    }

    /// The numbers of the items that a run was shown.
    pub fn shown(&self, run: &str) -> Vec<u64> {
        let items = self.json(&format!("runs/{run}/inputs/items.txt"));
        items.as_array().into_iter().flatten().filter_map(|item| item["n"].as_u64()).collect()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) {
        let output = self.shell(script);
        assert_eq!(output.code, Some(0), "{output:#?}");
    }
}

impl Deref for JobFixture {
    type Target = TestHome;

    fn deref(&self) -> &TestHome {
        &self.home
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
