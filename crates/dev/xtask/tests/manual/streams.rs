//! Closed pipes, full disks and colour.

use std::{io, process::Stdio};

use handoff_test_support::{CommandOutput, RUN, TestHome};

const SITE: &str =
    "schedule = \"0 7 * * *\"\ndestinations.site = { kind = \"directory\", path = \"public\" }";

fn closed_pipe() -> Stdio {
    io::pipe().expect("a pipe").1.into()
}

/// Runs a command in a home with one sealed run, and returns that home too.
fn run(command: &str, stdout: Stdio, stderr: Stdio) -> (CommandOutput, TestHome) {
    let home = TestHome::article_job(SITE).sealed();
    let output = home.command("sh").args(["-c", command]).stdout(stdout).stderr(stderr).output();
    (output.expect("sh starts").into(), home)
}

#[test]
fn a_closed_pipe_changes_nothing_that_a_command_does_or_says() {
    let of_a_run = [
        "verify",
        "show",
        "approve",
        "reject --reason No",
        "adopt",
        "run --dry-run",
        "run",
        "resolve --step site --done",
    ];
    let commands = [
        "planner --help",
        "planner nonsense",
        "planner init",
        "planner check",
        "planner next digest --count 2000",
        "planner units",
        "planner plan digest --slot 2027-01-04T07:00:00Z",
        "planner seal digest --from draft --slot 2027-01-05T07:00:00Z",
        "planner repair digest/2027-01-04T070000Z --keep",
        "planner tick --now 2027-01-04T07:00:00Z",
        "planner data learn absent --cases draft",
        "executor --version",
        "executor list",
        "executor status --now 2027-01-04T07:00:00Z",
        "executor check",
        "executor tick",
        "executor pause --reason Lunch",
        "executor unpause",
        "executor ledger migrate",
        "executor prune --older-than 1d",
        "executor data apply absent --input items=draft --out out",
    ];
    for command in
        commands.map(String::from).into_iter().chain(of_a_run.map(|words| format!("executor {words} {RUN}")))
    {
        let (heard, _) = run(&command, Stdio::piped(), Stdio::piped());
        let (unheard, _) = run(&command, closed_pipe(), Stdio::piped());
        let lines = |output: &CommandOutput| output.stderr.lines().count();
        assert_eq!((unheard.code, lines(&unheard)), (heard.code, lines(&heard)), "{command}: {unheard:#?}");
        assert_eq!(run(&command, closed_pipe(), closed_pipe()).0.code, heard.code, "{command}");
    }
}

#[test]
fn an_executor_that_nobody_hears_still_records_its_outcome() {
    for command in
        [format!("executor run {RUN}"), format!("executor run {RUN} >/dev/full 2>&1"), "executor tick".into()]
    {
        let (output, home) = run(&command, closed_pipe(), closed_pipe());
        let result = home.json(&format!("{RUN}/publish-result.json"));
        assert_eq!(
            (output.code, &result["status"], home.names("public").len()),
            (Some(0), &"published".into(), 1)
        );
    }
}

#[test]
fn an_answer_that_is_lost_to_a_full_disk_is_a_failure() {
    let (output, _) = run("planner next digest >/dev/full", Stdio::null(), Stdio::piped());
    assert_eq!((output.code, output.stderr.matches("stdout could not be written").count()), (Some(1), 1));
}

#[test]
fn colour_is_for_a_terminal_and_no_color_ends_it() {
    let home = TestHome::empty().with_variable("TERM", "xterm");
    for command in ["planner --help", "executor nonsense", "planner plan absent", "executor run absent"] {
        let is_coloured = |script: String| {
            let output = home.shell(&format!("unset NO_COLOR CLICOLOR CLICOLOR_FORCE; {script} 2>&1"));
            assert!(!output.stdout.is_empty());
            output.stdout.contains('\x1b')
        };
        let on_a_terminal = format!("script --quiet --command '{command}' /dev/null");
        let ways = [on_a_terminal.clone(), format!("NO_COLOR=1 {on_a_terminal}"), command.into()];
        assert_eq!(ways.map(is_coloured), [true, false, false], "{command}");
    }
}
