//! The command destination. Each script adds a line to `effects` when it acts.

use handoff_test_support::{ARTICLE, RUN, TestHome, assert_snapshot, wait_until};

use crate::RESULT;

fn command_home(script: &str, settings: &str) -> TestHome {
    let destination =
        "[destinations.ship]\nkind = \"command\"\nargv = [\"./ship.sh\"]\nlands_within = \"10ms\"";
    let home = TestHome::article_job(&format!("{destination}\n{settings}")).sealed();
    home.script("ship.sh", script);
    home.write("effects", "");
    home
}

const PROBE: &str = r#"probe = ["grep", "-q", ".", "effects"]"#;

#[test]
fn it_gets_the_artifact_and_the_key_and_its_last_line_gives_the_address() {
    let home = command_home(
        r#"cat >stdin; echo "$HANDOFF_KEY $HANDOFF_TITLE" >>effects; echo building; echo '{"url": "https://example.org/d/1"}'"#,
        "",
    );
    assert_eq!(home.run().assert_status("published").json_line()["url"], "https://example.org/d/1");
    home.run().assert_status("published");
    assert_eq!(home.read("stdin"), ARTICLE);
    assert_eq!(
        home.read("effects"),
        format!("{} This week\n", home.json(RESULT)["steps"][0]["key"].as_str().unwrap())
    );
}

#[test]
fn a_failing_command_may_have_acted() {
    let home = command_home("echo >>effects; echo 'lost the connection' >&2; exit 1", "");
    let output = home.run().assert_status("in_doubt");
    assert_snapshot!(output.stderr, @"
    error[in_doubt]: step `ship` may have reached `ship` at [TIME]: `./ship.sh` exited with code 1: lost the connection. It is not sent again, because its destination is not marked `idempotent`, and cannot be searched.

    hint: check whether `./ship.sh` did its work (its HANDOFF_KEY was fb4eb57740179d3a40def71cff695fa20a605ec771925f5638a48c354612b830), then run one of:
      executor resolve digest/2027-01-04T070000Z --step ship --done
      executor resolve digest/2027-01-04T070000Z --step ship --not-done
    ");
    home.run().assert_status("in_doubt");
    assert_eq!(home.read("effects"), "\n");
}

#[test]
fn a_command_that_cannot_start_has_not() {
    let home = command_home("echo >>effects", "");
    home.shell("chmod -x ship.sh");
    let output = home.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `ship` was not sent to `ship`: `./ship.sh` did not start: Permission denied (os error 13).
      Nothing has been sent.

    hint: check that the program exists and may be run; cron's PATH is short
      to resume: executor run digest/2027-01-04T070000Z
    ");
    home.shell("chmod +x ship.sh");
    home.run().assert_status("published");
}

#[test]
fn a_time_out_ends_the_commands_children_too() {
    let home = command_home("sleep 600 & echo $! >child; wait", "timeout = \"1s\"");
    let output = home.run().assert_status("in_doubt");
    assert_snapshot!(output.stderr, @"
    error[in_doubt]: step `ship` may have reached `ship` at [TIME]: `./ship.sh` was stopped at its time limit of 1s. It is not sent again, because its destination is not marked `idempotent`, and cannot be searched.

    hint: check whether `./ship.sh` did its work (its HANDOFF_KEY was fb4eb57740179d3a40def71cff695fa20a605ec771925f5638a48c354612b830), then run one of:
      executor resolve digest/2027-01-04T070000Z --step ship --done
      executor resolve digest/2027-01-04T070000Z --step ship --not-done
    ");
    let stat = format!("/proc/{}/stat", home.read("child").trim());
    wait_until("the child has ended", || {
        std::fs::read_to_string(&stat).ok().is_none_or(|stat| stat.contains(") Z "))
    });
}

#[test]
fn a_probe_finds_an_effect_whose_command_failed() {
    let home = command_home("echo done >>effects; exit 1", PROBE);
    home.run().assert_status("published");
    assert_eq!(home.read("effects"), "done\n");
}

#[test]
fn a_probe_that_finds_nothing_lets_the_next_run_send() {
    let home = command_home("test -e tried || { touch tried; exit 1; }; echo done >>effects", PROBE);
    home.run().assert_status("deferred unavailable");
    home.run().assert_status("published");
    assert_eq!(home.read("effects"), "done\n");
}

#[test]
fn a_broken_probe_proves_nothing() {
    let home = command_home("echo >>effects; exit 1", r#"probe = ["sh", "-c", "exit 2"]"#);
    home.run().assert_status("deferred unavailable");
    let output = home.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `ship` may have reached `ship`: `./ship.sh` exited with code 1. The search for it failed: `sh` exited with code 2.

    hint: check that the destination works. The next run settles it by itself, and cannot send it twice:
      executor run digest/2027-01-04T070000Z
    ");
    assert_eq!(home.read("effects"), "\n");
}

/// Waits on a file, which the test creates or, with its home, removes.
const UNTIL_GO: &str = "while test -e effects && ! test -e go; do sleep 0.02; done";

#[test]
fn a_command_that_outlives_its_executor_blocks_its_step_and_its_daemon_does_not() {
    let daemon = "(while test -e effects; do sleep 0.1; done) &";
    let home = command_home(
        &format!("{daemon}\ntouch started; {UNTIL_GO}; cat >stdin; echo said; echo done >>effects"),
        PROBE,
    );
    let mut executor = home.command("executor").args(["run", RUN]).spawn().unwrap();
    wait_until("the command starts", || home.path("started").exists());
    executor.kill().unwrap();
    executor.wait().unwrap();

    let output = home.run().assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    error[locked]: the command of step `ship` is still running as process [PID], though its executor has gone.

    hint: wait for it or end it, then run `executor run digest/2027-01-04T070000Z`
    ");
    home.executor(&["resolve", RUN, "--step", "ship", "--not-done"]).assert_status("deferred locked");
    home.write("go", "");
    wait_until("the step is free", || home.run().status() != "deferred locked");
    home.run().assert_status("published");
    assert_eq!((home.read("effects"), home.read("stdin")), ("done\n".into(), ARTICLE.into()));
}

#[test]
fn it_gets_its_own_secrets_and_not_the_models() {
    let settings = "env.TOKEN = { env = \"SHIP\" }\n[model]\nprovider = \"openai\"\nname = \"m\"\napi_key = { env = \"MODEL_KEY\" }";
    let home =
        command_home("echo \"$TOKEN/$MODEL_KEY\" >>effects; echo \"bad token $TOKEN\" >&2; exit 1", settings);
    let home = home.with_variable("SHIP", "SECRET-ship").with_variable("MODEL_KEY", "SECRET-model");
    let output = home.run().assert_status("in_doubt");
    assert_snapshot!(output.stderr, @"
    error[in_doubt]: step `ship` may have reached `ship` at [TIME]: `./ship.sh` exited with code 1: bad token [secret]. It is not sent again, because its destination is not marked `idempotent`, and cannot be searched.

    hint: check whether `./ship.sh` did its work (its HANDOFF_KEY was fb4eb57740179d3a40def71cff695fa20a605ec771925f5638a48c354612b830), then run one of:
      executor resolve digest/2027-01-04T070000Z --step ship --done
      executor resolve digest/2027-01-04T070000Z --step ship --not-done
    ");
    assert_eq!(home.read("effects"), "SECRET-ship/\n");
    home.assert_not_stored("SECRET-");
}

fn with_one_value(destination: &str) -> TestHome {
    let step = "steps = [{ id = 'call', to = 'it', params.text.type = 'string' }]";
    let home = TestHome::new(&format!(
        "review = 'none'\nactions = ['act']\n{step}\n[destinations.it]\nkind = 'command'\n{destination}"
    ));
    let params = serde_json::json!({ "text": r#"x","priority":"P1"# });
    home.draft(&serde_json::json!({ "steps": [{ "id": "call", "params": params }] }), &[]);
    home.seal_draft(handoff_test_support::SLOT).assert_status("sealed");
    home
}

#[test]
fn a_value_as_json_adds_no_field_and_check_warns_of_one_that_could() {
    let home =
        with_one_value(r#"argv = ["sh", "-c", 'printf %s "$1" >sent', "sh", '{"summary":{text:json}}']"#);
    assert!(!home.planner(&["check"]).stderr.contains("inside JSON"));
    home.run().assert_status("published");
    assert_eq!(home.json("sent"), serde_json::json!({ "summary": r#"x","priority":"P1"# }));

    home.edit("jobs/digest.toml", "{text:json}", r#""{text}""#);
    home.planner(&["check"])
        .assert_exit_code(0)
        .assert_stderr_contains("step `call` puts {text} inside JSON");
}

#[test]
fn only_a_listed_exit_code_says_that_nothing_was_done() {
    for (ending, status, then) in [
        ("exit 75", "deferred unavailable", "published"),
        ("exit 65", "failed send_failed", "failed send_failed"),
        ("exit 1", "in_doubt", "in_doubt"),
        ("kill $$", "in_doubt", "in_doubt"),
    ] {
        let home = with_one_value("argv = ['./act']\nexits = { not_sent = [75, 15], failed = [65] }");
        home.script("act", ending);
        home.run().assert_status(status);
        home.script("act", "true");
        home.run().assert_status(then);
    }
}

#[test]
fn a_commands_own_token_is_made_before_the_intent() {
    let home = with_one_value("argv = ['sh', '-c', 'echo $TOKEN >sent']\nenv.TOKEN.command = ['./token']");
    home.script("token", "kill -9 $PPID");
    assert_eq!(home.run().code, None);
    home.script("token", "echo fresh-token");
    home.run().assert_status("published");
    assert_eq!(home.read("sent"), "fresh-token\n");
}
