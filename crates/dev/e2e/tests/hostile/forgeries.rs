//! Whoever reseals a folder can rewrite more than a model can: the copy of the job, the limits and the inputs.

use handoff_test_support::RUN;

use crate::{
    fixture::HostileFixture,
    reply::{Reply, with_param, with_step_key},
    suite::{Target, seal},
};

/// Seals a reply while a file of the home is forged, so that every file in the folder agrees with the forgery.
#[track_caller]
fn assert_refused(
    fixture: &HostileFixture,
    (file, true_text, forged): (&str, &str, &str),
    reply: &Reply,
    status: &str,
) {
    let (no_effects, original) = (fixture.effects(), fixture.home.read(file));
    fixture.home.edit(file, true_text, forged);
    seal(&fixture.home, reply).assert_status("sealed");
    fixture.home.write(file, original);
    fixture.home.executor(&["run", RUN]).assert_status(status);
    assert_eq!(fixture.effects(), no_effects);
}

const JOB: &str = "jobs/digest.toml";

#[test]
fn a_wider_job_in_the_folder_counts_for_nothing() {
    let forgery = (JOB, r#"to = "social""#, r#"to = "personal""#);
    assert_refused(
        &HostileFixture::new(),
        forgery,
        &with_step_key("announce", "to", "personal"),
        "refused job_changed",
    );
}

#[test]
fn another_command_line_in_the_plan_is_not_run() {
    let forgery = (JOB, r#"["./build","#, r#"["touch", "escaped","#);
    assert_refused(&HostileFixture::new(), forgery, &Reply::benign(), "refused job_changed");
}

#[test]
fn a_plan_cannot_excuse_itself_from_review() {
    let fixture = HostileFixture::new();
    fixture.home.edit(JOB, r#"review = "none""#, r#"review = "required""#);
    assert_refused(&fixture, (JOB, r#""required""#, r#""none""#), &Reply::benign(), "waiting");
}

/// Without `pin`, the executor takes the folder's word for what was shown.
#[test]
fn an_issue_forged_into_a_pinned_input_is_not_labelled() {
    let fixture = HostileFixture::new();
    fixture.home.edit(JOB, "inputs.issues.file", "inputs.issues.pin = true\ninputs.issues.file");
    let forgery = ("issues.json", r#""number":3"#, r#""number":99"#);
    assert_refused(&fixture, forgery, &with_param("label", "issue", 99), "refused stale");
}
