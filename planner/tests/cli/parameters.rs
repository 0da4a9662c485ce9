//! A parameter that can take no value, or that would reach nobody, is an error and not a quiet day.

use handoff_test_support::{ARTICLE, MessageTable, RUN, SLOT, TestHome, assert_snapshot};
use serde_json::json;

use crate::JOB;

const SERVICE: &str = "params.service = { from = 'inputs.metrics', field = '/service' }";

fn scaling_home(prompt: &str, times: &str, metrics: &str) -> TestHome {
    let home = TestHome::new(&format!(
        "{prompt}\nreview = 'none'\nmodel = {{ provider = 'command', argv = ['sh', '-c', 'touch asked; cat reply'] }}
        inputs.metrics.file = 'metrics'
        destinations.out = {{ kind = 'command', argv = ['true'] }}
        [[steps]]\nid = 'scale'\nto = 'out'\n{times}\n{SERVICE}"
    ));
    home.write("reply", r#"{"action": "act", "reason": "It is busy."}"#);
    home.write("metrics", metrics);
    home
}

#[test]
fn a_pointer_that_matches_nothing_in_a_full_input_is_named() {
    let jobs = [("prompt = 'Scale.'", "times = { min = 0, max = 3 }"), ("prompt = 'Scale.'", ""), ("", "")];
    let mut messages = MessageTable::default();
    for (prompt, times) in jobs {
        for metrics in
            [r#"{"data": [{"service": "api"}]}"#, "{\"name\": \"api\"}\n{\"name\": \"db\"}", r#"["api"]"#]
        {
            let home = scaling_home(prompt, times, metrics);
            let output = home.plan().assert_status("failed input_failed");
            messages.add(format!("{prompt} {times} {metrics}").trim(), &output);
            assert!(!home.path("asked").exists());
        }
    }
    assert_snapshot!(messages);
    let home = scaling_home("", "", r#"[{"name": "api"}]"#);
    home.draft(
        &json!({ "action": "act", "steps": [{ "id": "scale", "params": { "service": "api" } }] }),
        &[],
    );
    let output = home.seal_draft(SLOT).assert_exit_code(1);
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z
    input metrics: 17 bytes
    error[check_failed]: draft/decision.json: step `scale`: `service` cannot be "api": the pointer "/service" matches nothing in `inputs.metrics`, which is not empty. Nothing was sealed

    hint: fix the file, and run this again
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    "#);
}

#[test]
fn an_empty_input_or_one_match_is_enough() {
    for metrics in ["", "[]", "{}", r#"[{"name": "db"}, {"service": "api"}]"#] {
        scaling_home("prompt = 'Scale.'", "times = { min = 0, max = 3 }", metrics)
            .plan()
            .assert_status("sealed");
    }
}

const FOLDER: &str = "kind = 'directory', path = 'public'";

fn with_canonical_url(destination: &str, step: &str) -> TestHome {
    TestHome::article_job(&format!(
        "schedule = '@daily'
        destinations.there = {{ {destination} }}
        destinations.hook = {{ kind = 'webhook', url = 'https://example.org' }}
        [[steps]]\nid = 'post'\nsend = 'article'\nparams.canonical_url.const = 'https://example.org/1'\n{step}"
    ))
}

#[test]
fn a_parameter_that_its_destination_would_drop_is_an_error_of_the_job() {
    let signed_in = ["forem", "mastodon", "bluesky", "wordpress"].map(|kind| {
        format!("kind = '{kind}', url = 'https://example.org', account = 'bot', token.env = 'T'")
    });
    let others = [
        FOLDER,
        "kind = 'git', remote = 'site.git'",
        "kind = 'email', url = 'smtp://example.org', from = 'a@example.org', to = 'b@example.org'",
        "kind = 'slack', url.env = 'T'",
        "kind = 'discord', url.env = 'T'",
        "kind = 'telegram', token.env = 'T', chat_id = 1",
        "kind = 'ntfy', topic.env = 'T'",
    ];
    let mut messages = MessageTable::default();
    for destination in signed_in.iter().map(String::as_str).chain(others) {
        let output = with_canonical_url(destination, "to = 'there'").planner(&["check"]);
        messages.add(destination, &output);
        assert_eq!(output.code, Some(2));
    }
    assert_snapshot!(messages);
    for step in [
        "to = ['hook', 'there']",
        "to = 'there'\nwhen = ['true']",
        "to = 'there'\ntimes.max = 2\nkey = ['n']\nparams.n.enum = [1, 2]",
    ] {
        let home = with_canonical_url(FOLDER, step);
        let output = home.plan().assert_status("error bad_job");
        assert_snapshot!(output.stderr, @"
        error[bad_job]: jobs/digest.toml:10: `steps[0].params.canonical_url`: `there` would drop this parameter: directory is sent none

        hint: remove it, or send it to a webhook or a command. If it only names the step, list it in `key`; if it is for `when`, pass it there as {canonical_url}
        ");
        home.seal_draft(SLOT).assert_status("error bad_job");
        let output = home.planner(&["tick"]);
        assert_snapshot!(output.stderr, @"
        error[bad_job]: jobs/digest.toml:10: `steps[0].params.canonical_url`: `there` would drop this parameter: directory is sent none

        hint: remove it, or send it to a webhook or a command. If it only names the step, list it in `key`; if it is for `when`, pass it there as {canonical_url}
        ");
        let output = home.executor(&["check"]).assert_exit_code(2);
        assert_snapshot!(output.stderr, @"
        error[bad_job]: digest: job file: jobs/digest.toml:10: `steps[0].params.canonical_url`: `there` would drop this parameter: directory is sent none

        hint: remove it, or send it to a webhook or a command. If it only names the step, list it in `key`; if it is for `when`, pass it there as {canonical_url}
        ");
    }
}

#[test]
fn a_parameter_that_is_used_elsewhere_is_not_dropped() {
    for (destination, step) in [
        (FOLDER, "to = 'hook'"),
        ("kind = 'command', argv = ['true']", "to = 'there'"),
        (FOLDER, "to = 'there'\nkey = ['canonical_url']"),
        (FOLDER, "to = 'there'\ntimes.max = 2"),
        (FOLDER, "to = 'there'\nwhen = ['test', '-n', '{canonical_url}']"),
        (FOLDER, "to = 'there'\nwhen = ['printenv', 'HANDOFF_PARAMS']"),
    ] {
        let output = with_canonical_url(destination, step).planner(&["check"]);
        assert_eq!(output.code, Some(0), "{step}: {output:#?}");
    }
}

#[test]
fn a_run_that_was_sealed_with_a_dropped_parameter_says_so_and_can_be_settled() {
    let when = "when = ['test', '-n', '{canonical_url}']";
    let home = with_canonical_url(FOLDER, &format!("to = 'there'\n{when}"));
    home.draft_article("This week", ARTICLE);
    home.seal_draft(SLOT).assert_status("sealed");
    home.edit(JOB, when, "");
    home.planner(&["repair", RUN, "--keep"]).assert_status("error bad_job");
    assert!(home.executor(&["show", RUN]).stdout.contains("its parameters are not sent to there"));

    let killed = home.shell(&format!("HANDOFF_CRASH_AT='after send post #1' executor run {RUN}"));
    assert_eq!(killed.stdout, "");
    home.run().assert_status("published");
    assert_eq!(home.names("public").len(), 1);
}
