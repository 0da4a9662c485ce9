//! Given the same records and time, every reader says the same of a run.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
};

use handoff_schemas::{json, json_schema};
use handoff_test_support::{CommandOutput, Reply, wait_until};
use serde_json::{Value, json};

use crate::{
    fixture::*,
    states::{CASES, Case, Items, fixture},
};

fn status_of(line: &Value) -> String {
    CommandOutput { code: None, stdout: line.to_string(), stderr: String::new() }.status()
}

/// The inbox, and the page of the run of minute 0.
fn pages(fixture: &JobFixture) -> [String; 2] {
    let mut command = fixture.command("executor");
    let mut server =
        command.args(["serve", "-q", "--listen", "0"]).stdout(Stdio::piped()).spawn().expect("it starts");
    let mut url = String::new();
    BufReader::new(server.stdout.take().expect("it is piped")).read_line(&mut url).expect("it prints");
    let (host, query) = url.trim().trim_start_matches("http://").split_once('/').expect("an address");
    let pages = [String::new(), format!("runs/{}", run(0))].map(|path| {
        let mut stream = TcpStream::connect(host).expect("it listens");
        write!(stream, "GET /{path}{query} HTTP/1.1\r\nHost: {host}\r\n\r\n").expect("it reads");
        let mut page = String::new();
        stream.read_to_string(&mut page).expect("it answers");
        page
    });
    server.kill().and_then(|()| server.wait()).expect("it is our child");
    pages
}

/// `status`, the metrics, the heartbeat, the notices and the inbox.
#[track_caller]
fn assert_job_readers_agree(fixture: &JobFixture, state: &str, notice: &str, name: &str) -> Value {
    let is_healthy = ["ok", "waiting", "paused"].contains(&state);
    let status = fixture.executor(&["status", "--json"]);
    assert_eq!(
        (text(&status.json_line()["state"]), status.code),
        (state.into(), Some((!is_healthy).into())),
        "{name}: {status:#?}"
    );

    let metrics = fixture.executor(&["status", "--prometheus"]).stdout;
    assert!(metrics.contains(&format!("{{name=\"digest\",state=\"{state}\"}} 1")), "{name}: {metrics}");
    assert!(metrics.contains(&format!("job_healthy{{name=\"digest\"}} {}", u8::from(is_healthy))), "{name}");

    assert_eq!(fixture.heartbeat() == "down", !is_healthy, "{name}: the heartbeat");
    assert_eq!(fixture.notification_titles().join("; "), notice, "{name}: the notices");
    let [inbox, _] = pages(fixture);
    assert_eq!(inbox.contains("One job is not working"), !is_healthy, "{name}: {inbox}");
    status.json_line()
}

/// `list`, `show` and the run's page.
#[track_caller]
fn assert_run_readers_agree(fixture: &JobFixture, state: &str, status: &str, badge: &str, name: &str) {
    let is_ours = |line: &Value| line["id"] == run(0);
    let listed = fixture.listed(&[]).into_iter().find(is_ours).expect("it is listed");
    assert_eq!(
        (text(&listed["state"]), status_of(&listed)),
        (state.into(), status.into()),
        "{name}: {listed}"
    );
    let is_problem = !["published", "skipped", "replaced"].contains(&state);
    assert_eq!(fixture.listed(&["--problems"]).iter().any(is_ours), is_problem, "{name}: list --problems");

    let shown = fixture.executor(&["show", &run(0), "--json"]).json_line();
    let [inbox, page] = pages(fixture);
    // The inbox marks a slot by its latest run.
    assert!(state == "replaced" || inbox.contains(&format!("title=\"{badge}\"")), "{name}: {inbox}");
    assert_eq!(page.contains("The next tick sends it"), state == "ready", "{name}: {page}");
    if state == "unknown" {
        let is_said = page.contains("Unknown, since") || page.contains("Held up, since its job");
        assert!(shown["state"] == state && is_said, "{name}: {shown}");
    } else {
        assert_eq!(status_of(&shown), status, "{name}: {shown}");
        // A folder that is not as it was sealed is not shown at all.
        assert!(shown["state"] == state || shown["seal"].is_null(), "{name}: {shown}");
    }
}

fn check(number: usize, case: &Case) {
    let name = &format!("case {number}, {} ({})", case.state, case.status);
    let fixture = fixture();
    (case.set_up)(&fixture);
    fixture.executor(&["tick"]);

    if case.has_result {
        let result = fixture.json(&format!("runs/{}/publish-result.json", run(0)));
        assert_eq!(status_of(&result), case.status, "{name}: {result}");
    }
    assert_run_readers_agree(&fixture, case.state, case.status, case.badge, name);
    let status = assert_job_readers_agree(&fixture, case.job_state, case.notice, name);
    if status["last_run"] == id(0) {
        assert_eq!(status_of(&status["last_result"]), case.status, "{name}");
    }

    // With its job gone or broken, nothing is pruned or planned.
    if case.state != "unknown" {
        let pruned = fixture.executor(&["prune", "--older-than", "1d"]).stdout;
        assert_eq!(pruned.contains(&format!("{}\"", run(0))), case.items != Items::Held, "{name}: {pruned}");
        let after = fixture.executor(&["status", "--json"]).json_line();
        assert_eq!(after["state"], case.job_state, "{name}: pruning changed the job's state");

        fixture.executor(&["unpause"]);
        fixture.draft(&json!({ "action": "skip", "reason": "Only looking." }), &[]);
        fixture.sh("rm -f draft/note.raw.md");
        fixture.seal_draft(&at(600)).assert_status("sealed");
        assert_eq!(fixture.shown(&run(600)) == [1], case.items == Items::Freed, "{name}: unseen");
    }
}

#[test]
fn every_reader_agrees_on_every_state() {
    // A thread for each, so that one run of the test shows every case that fails.
    let failed = CASES.iter().enumerate().filter(|(number, case)| {
        std::thread::scope(|scope| scope.spawn(|| check(*number, case)).join().is_err())
    });
    assert_eq!(failed.map(|(number, _)| number).collect::<Vec<_>>(), [0; 0]);
}

#[test]
fn a_step_that_is_being_sent_is_no_doubt_to_any_reader() {
    let fixture = fixture();
    fixture.seal_draft(&at(0)).assert_status("sealed");
    fixture.answer_with("/hook", |_| Reply::Hang);
    let mut sender =
        fixture.command("executor").args(["run", &run(0)]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the request arrives", || !fixture.sent("/hook").is_empty());
    assert_run_readers_agree(&fixture, "sending", "sealed", "Ready", "sending");
    assert_job_readers_agree(&fixture, "ok", "", "sending");
    sender.kill().and_then(|()| sender.wait()).unwrap();
}

#[test]
fn a_reader_that_cannot_see_the_ledger_says_unknown() {
    let fixture = fixture();
    fixture.seal_draft(&at(0)).assert_status("sealed");
    let (closed, _guard) = handoff_test_support::closed_port_url();
    let database = closed.replace("http://", "postgres://nobody@") + "/ledger?sslmode=disable";
    fixture.write("database", database);
    fixture.write("handoff.toml", "");
    fixture.sh("echo 'ledger = { postgres = { file = \"database\" } }' >handoff.toml");
    assert_run_readers_agree(&fixture, "unknown", "deferred unavailable", "Unknown", "unknown");

    // A restart of the database wakes nobody.
    fixture.executor_tick_at_minute(0);
    assert_eq!((fixture.notification_titles().len(), fixture.heartbeat()), (0, "none"));
    fixture.executor_tick_at_minute(15);
    assert_job_readers_agree(&fixture, "unknown", "its ledger cannot be read", "unknown");
}

/// The codes that no run can have stop the planner, and leave a failed attempt.
#[test]
fn every_other_code_is_a_failed_attempt_to_every_reader() {
    let (_, line) = json_schema::all().into_iter().find(|(file, _)| *file == "line.schema.json").unwrap();
    let of_runs: BTreeSet<_> = CASES.iter().filter_map(|case| case.status.split(' ').next_back()).collect();
    let codes = json::to_value(&line)["$defs"]["Code"]["enum"].take();
    for code in codes.as_array().unwrap().iter().map(text).filter(|code| !of_runs.contains(&**code)) {
        let is_of_executor = ["refused", "deferred", "waiting", "in_doubt"].contains(
            &&*json::from_value::<handoff_schemas::Code>(json!(code)).unwrap().status().to_string(),
        );
        assert!(!is_of_executor, "no case puts a run in `{code}`");

        let fixture = fixture();
        fixture.sh("rm items");
        fixture.seal_draft(&at(0)).assert_status("failed input_failed");
        fixture.edit(&format!("runs/{}.failed-1/failure.json", run(0)), "input_failed", &code);
        fixture.executor(&["tick"]);
        let status = assert_job_readers_agree(&fixture, "failing", "planning failed", &code);
        assert_eq!(status["troubles"][0]["code"], code);
    }
}

#[test]
fn a_code_from_a_later_version_is_read_as_itself() {
    let fixture = fixture();
    fixture.edit(JOB, "review = \"none\"", "");
    fixture.seal_draft(&at(0)).assert_status("sealed");
    fixture.executor(&["reject", &run(0), "--reason", "No."]).assert_status("finished");
    let line: Value = serde_json::from_str(&fixture.ledger(&run(0))).unwrap();
    let record = line["record"].to_string().replace(r#""code":"rejected""#, r#""code":"embargoed""#);
    let sum = handoff_schemas::Digest::of(&record);
    fixture.replace_ledger(&run(0), &format!("{{\"sha256\":\"{sum}\",\"record\":{record}}}\n"));
    fixture.sh(&format!("cd runs/{} && rm -r journal.jsonl publish-result.json approvals", run(0)));

    fixture.executor(&["run", &run(0)]).assert_status("refused embargoed");
    assert_run_readers_agree(&fixture, "blocked", "refused embargoed", "Refused", "a later code");
}
