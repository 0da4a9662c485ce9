//! `executor run -`, and naming a run.

use handoff_test_support::{RUN, SLOT, TestHome, assert_snapshot};

fn site_home() -> TestHome {
    TestHome::article_job("destinations.site = { kind = \"directory\", path = \"public\" }").sealed()
}

#[test]
fn the_planners_line_is_run_from_any_folder() {
    let home = site_home();
    let pipe = format!(
        "mkdir away; cd away; export HANDOFF_HOME=..; planner plan digest --slot {SLOT} | executor run -"
    );
    home.shell(&pipe).assert_status("published");
    assert_eq!(home.names("public").len(), 1);
}

#[test]
fn the_planners_failure_is_the_pipelines() {
    let output = site_home().shell("planner plan digets | executor run -").assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: there is no job `digets`: jobs/digets.toml does not exist

    hint: did you mean `digest`?
    ");
}

#[test]
fn a_line_that_is_not_the_planners_is_named_and_the_rest_still_run() {
    let home = site_home();
    // The planner ends first, since the two would otherwise race for stderr.
    let plan = format!("planner plan digest --slot {SLOT} >line");
    let output = home.shell(&format!("{plan}; {{ echo hello; echo; cat line; }} | executor run -"));
    assert_eq!((output.code, output.stdout.lines().count(), home.names("public").len()), (Some(2), 2, 1));
    assert_snapshot!(output.stderr, @"
    this slot is already sealed, in runs/digest/2027-01-04T070000Z
    error[usage]: stdin, line 1, is not a planner's line (line 1, column 1: expected value). Nothing was sent for it

    hint: pipe in only the planner's stdout: `planner plan JOB | executor run -`
    site: sent to `site` file://[HOME]/public/2027-01-04-this-week-8b5c110b5298.md
    ");
    let output = home.shell("executor run - </dev/zero").assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: stdin, line 1, is not a planner's line (it is longer than the limit of 1 MiB). Nothing was sent for it

    hint: pipe in only the planner's stdout: `planner plan JOB | executor run -`
    ");
}

#[test]
fn wrong_usage_still_prints_a_line() {
    site_home().executor(&["run"]).assert_status("error usage");
    let output = site_home().executor(&["run", "digest/2031-01-01T000000Z"]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: there is no run folder digest/2031-01-01T000000Z

    hint: name a run by its folder or as JOB/ID; `executor list` shows them
    ");
}

#[test]
fn a_closed_pipe_does_not_stop_a_run() {
    let home = site_home();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = home
        .command("executor")
        .args(["run", RUN])
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .status()
        .unwrap();
    assert_eq!((status.code(), home.names("public").len()), (Some(0), 1));
}

#[test]
fn verify_states_its_scope() {
    let verified = site_home().executor(&["verify", "digest/2027-01-04T070000Z"]);
    assert_eq!(verified.code, Some(0));
    assert_snapshot!(verified.stdout, @"
    runs/digest/2027-01-04T070000Z is sealed, and passes today's job.
    Checked:
      - seal [SEAL] (4 files)
      - the plan against the job's limits and destinations
      - article.raw.md: headings, length (28 words), links (0), keywords, markup
      - article.raw.md: language (en)
    Not checked:
      - whether the text is true
      - who sealed it
    ");
}
