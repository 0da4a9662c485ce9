//! Review, as a reviewer meets it. Model replies here are canned.

mod corrections;
mod pages;
mod serve;
mod server;
mod show;
mod signatures;
mod signers;
mod verdicts;

use handoff_test_support::{CommandOutput, RUN, TestHome};

const JOB: &str = "jobs/digest.toml";
const REPAIR: &str = "runs/digest/2027-01-04T070000Z.r2";
const RESULT: &str = "runs/digest/2027-01-04T070000Z/publish-result.json";
const SITE: &str = "destinations.site = { kind = \"directory\", path = \"public\" }";

/// A job that asks for review, with these further keys.
fn home_with_review(rest: &str) -> TestHome {
    let home = TestHome::article_job(rest).with_variable("USER", "editor").with_variable("SSH_AUTH_SOCK", "");
    home.edit(JOB, "review = \"none\"\n", "");
    home
}

/// A sealed article for a folder, which waits for review.
fn waiting_home(keys: &str) -> TestHome {
    home_with_review(&format!("{SITE}\n{keys}")).sealed()
}

#[track_caller]
fn assert_success(output: CommandOutput) -> CommandOutput {
    assert_eq!(output.code, Some(0), "{output:#?}");
    output
}

#[track_caller]
fn approve(home: &TestHome, run: &str) -> CommandOutput {
    assert_success(home.executor(&["approve", run]))
}

#[track_caller]
fn reject(home: &TestHome, reason: &str) -> CommandOutput {
    assert_success(home.executor(&["reject", RUN, "--reason", reason]))
}

/// Asserts that `show` prints each of these, in this order.
#[track_caller]
fn assert_shows(home: &TestHome, run: &str, phrases: &[&str]) -> String {
    let shown = assert_success(home.executor(&["show", run])).stdout;
    phrases.iter().fold(&*shown, |rest, phrase| {
        rest.split_once(phrase).unwrap_or_else(|| panic!("expected {phrase:?}, in order, in:\n{shown}")).1
    });
    shown
}

fn seal_of(home: &TestHome, run: &str) -> String {
    home.shell(&format!("sha256sum <{run}/SHA256SUMS")).stdout[..64].to_owned()
}

/// Makes the key `NAME` in the home, and returns its public half.
#[track_caller]
fn new_key(home: &TestHome, name: &str, kind: &str) -> String {
    assert_success(home.shell(&format!("ssh-keygen -q -t {kind} -N '' -C '' -f {name}")));
    home.read(&format!("{name}.pub")).trim().to_owned()
}
