//! A command that exits is over, even if a child that it left still holds its output.

use handoff_test_support::{RUN, TestHome, assert_snapshot};

use crate::{decision, sections};

/// It lives until the home is removed, so whoever waits for it never gets an answer.
const LEAVE_A_CHILD: &str = "(while [ -e jobs ]; do sleep 0.1; done) &";

#[test]
fn no_kind_of_command_is_waited_for_beyond_its_exit() {
    let home = TestHome::article_job(
        "model = { provider = 'command', argv = ['./model'], timeout = '1m' }
        inputs.log = { command = ['./say'], pin = true }
        destinations.out = { kind = 'command', argv = ['./say'], timeout = '1m' }
        steps = [{ id = 'post', to = 'out', send = 'article', when = ['./say'] }]",
    );
    home.edit(crate::JOB, r#"language = "en""#, r#"language = "en", check = ["./say"]"#);
    home.write("decision", decision());
    home.write("sections", sections());
    home.script("say", &format!(r#"{LEAVE_A_CHILD} echo '{{"url": "https://example.org/1"}}'"#));
    home.script(
        "model",
        &format!("{LEAVE_A_CHILD} if [ -e asked ]; then cat sections; else cat decision; fi; touch asked"),
    );

    home.plan().assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}/inputs/log.txt")), "{\"url\": \"https://example.org/1\"}\n");
    assert_eq!(home.run().assert_status("published").json_line()["url"], "https://example.org/1");
}

#[test]
fn such_a_command_keeps_all_its_output_and_its_exit_code() {
    let home = TestHome::new(
        "inputs.log.command = ['./log']\ndestinations.out = { kind = 'command', argv = ['true'] }",
    );
    home.script("log", &format!("{LEAVE_A_CHILD} exit 3"));
    let output = home.plan().assert_status("failed input_failed");
    assert_snapshot!(output.stderr, @"
    planning digest/2027-01-04T070000Z
    error[input_failed]: input `log`: `./log` exited with code 3. No model was called. Nothing was sealed

    hint: run the command in the home to see why it fails
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    ");
    home.script("log", &format!("{LEAVE_A_CHILD} seq 200000"));
    home.plan().assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}/inputs/log.txt")).lines().count(), 200_000);
}
