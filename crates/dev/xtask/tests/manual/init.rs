//! `planner init`, wherever a newcomer may type it.

use std::{fs, os::unix::fs::PermissionsExt};

use handoff_e2e::Shell;
use handoff_test_support::{MessageTable, TestHome, assert_snapshot, repository};

use crate::following::reader_shell;

const JOB: &str = "jobs/digest.toml";
const PROJECT: &str = "git init -q project; cd project; mkdir docs; touch docs/a README.md; git add .
    git commit -qm 'Add search'; git commit -q --allow-empty -m 'Fix reminders'";
/// The first sends runs out of the home, and the second is for our own linter.
const FOR_THE_CHECKOUT_ONLY: [&str; 2] = ["quickstart/handoff.toml", "cleaning/ruff.toml"];

#[track_caller]
fn run_successfully(shell: &Shell, commands: &str) -> String {
    let output = shell.enter(commands);
    assert_eq!(output.code, Some(0), "{commands}: {output:#?}");
    output.stdout
}

#[test]
fn what_init_says_to_type_publishes_wherever_it_is_run() {
    let in_project = |commands: &str| format!("{PROJECT}\n{commands}");
    let (log, notes) = ("Fix reminders", "dark theme");
    let places = [
        ("mkdir empty; cd empty".into(), "", notes),
        (String::new(), "--home \"a new/home's\"", notes),
        ("git init -q unborn; cd unborn".into(), "", notes),
        (
            "git init -q mute; cd mute; git commit -q --allow-empty --allow-empty-message -m ''".into(),
            "",
            notes,
        ),
        (in_project(""), "", log),
        (in_project("cd docs"), "", log),
        (in_project(""), "--home new/home", log),
        (in_project("git checkout -q --detach"), "", log),
        (in_project("git checkout -q --orphan fresh"), "", notes),
        (in_project("git worktree add -q ../tree; cd ../tree"), "", log),
        (in_project("git clone -q --depth 1 \"file://$PWD\" ../shallow; cd ../shallow"), "", log),
        (in_project("git clone -q --bare . ../bare; cd ../bare"), "", log),
        (in_project("GIT_TEST_ASSUME_DIFFERENT_OWNER=1 GIT_CONFIG_NOSYSTEM=1"), "", notes),
    ];
    std::thread::scope(|scope| {
        for (place, options, expected) in &places {
            scope.spawn(move || {
                let shell = reader_shell();
                let said = shell.enter(&format!("{place}\nplanner init {options}")).stderr;
                let (_, next) = said.split_once("then type:").unwrap_or_else(|| panic!("{place}: {said}"));
                let shown =
                    run_successfully(&shell, &format!("{next}\ncat runs/digest/*/inputs/* public/*.md"));
                assert!(
                    shown.contains(r#""status":"published""#) && shown.contains(expected),
                    "{place}: {shown}"
                );
            });
        }
    });
}

#[test]
fn init_replaces_nothing_but_its_own_schemas_when_asked() {
    let home = TestHome::empty();
    let paths = [JOB, "handoff.toml", "notes.md", ".handoff/job.schema.json"];
    paths.iter().for_each(|path| home.write(path, "mine"));
    let output = home.planner(&["init"]).assert_exit_code(0);
    assert_snapshot!(output.stderr, @"
    kept jobs/digest.toml, which was already there
    kept handoff.toml, which was already there
    wrote .handoff/handoff.schema.json
    kept .handoff/job.schema.json, which was already there

    Read jobs/digest.toml, then type:
      planner plan digest | executor run -
    ");
    assert_eq!(paths.map(|path| home.read(path) == "mine"), [true; 4]);
    home.planner(&["init", "--schemas"]);
    assert_eq!(paths.map(|path| home.read(path) == "mine"), [true, true, true, false]);
}

#[test]
fn a_file_or_a_dead_link_in_the_way_is_named_and_left() {
    let mut messages = MessageTable::default();
    for obstacle in
        ["touch jobs", "mkdir jobs; ln -s ../elsewhere jobs/digest.toml", "mkdir -p jobs/digest.toml"]
    {
        let home = TestHome::empty();
        let output = home.shell(&format!("{obstacle}; planner init"));
        let output = output.assert_exit_code(2);
        messages.add(obstacle, &output);
        assert_eq!(home.names("."), ["jobs"]);
    }
    assert_snapshot!(messages);
}

/// The files under a folder that git would keep, even in a copy of the project that has no history.
fn kept_files(folder: &str, options: &str) -> Vec<String> {
    let list =
        format!("git init -q --bare . && git --git-dir=. --work-tree='{folder}' ls-files --others {options}");
    run_successfully(&Shell::new(&[]), &list).lines().map(str::to_owned).collect()
}

#[test]
fn every_example_is_written_as_it_is_in_the_repository() {
    let in_repository = kept_files(&repository().to_string_lossy(), "--exclude-standard 'examples/*/*'");
    let mut expected: Vec<_> =
        in_repository.iter().filter_map(|path| path.strip_prefix("examples/")).collect();
    expected.retain(|path| !FOR_THE_CHECKOUT_ONLY.contains(path));
    let mut names: Vec<_> = expected.iter().filter_map(|path| path.split('/').next()).collect();
    names.dedup();

    let homes = TestHome::empty();
    let listed = homes.planner(&["init", "--example", "../nothing"]);
    assert_eq!((listed.code, homes.names(".").len()), (Some(2), 0));
    let mut messages = MessageTable::default();
    for name in names {
        assert!(listed.stderr.contains(name), "{listed:?}");
        let output = homes.planner(&["init", "--example", name, "--home", name]).assert_exit_code(0);
        // The files are compared below.
        messages.add_text(name, output.stderr.lines().last().unwrap());
    }
    assert_snapshot!(messages);
    let written = kept_files(&homes.path("").to_string_lossy(), "--exclude .handoff");
    assert_eq!(written, expected, "planner/src/init/example_files.rs must list them");
    for path in expected {
        let (theirs, ours) = (homes.path(path), repository().join("examples").join(path));
        let is_executable = |path| fs::metadata(path).unwrap().permissions().mode() & 0o100 != 0;
        assert_eq!(is_executable(&theirs), is_executable(&ours), "{path}");
        if path.ends_with(".toml") {
            assert_eq!(schema_of(&theirs), schema_of(&ours), "{path}");
        } else {
            assert!(fs::read(theirs).unwrap() == fs::read(ours).unwrap(), "{path}");
        }
    }
}

/// The schema that an editor finds from a file's first line, and the rest of the file.
fn schema_of(path: &std::path::Path) -> (serde_json::Value, String) {
    let text = fs::read_to_string(path).expect("the file is text");
    let (place, rest) =
        text.strip_prefix("#:schema ").and_then(|text| text.split_once('\n')).expect("a schema line");
    let schema = fs::read(path.with_file_name(place)).expect("the schema is where the line says");
    (serde_json::from_slice(&schema).expect("it is JSON"), rest.into())
}

#[test]
fn the_first_files_lead_an_editor_to_their_schemas() {
    let home = TestHome::empty();
    home.planner(&["init"]);
    let titles = [JOB, "handoff.toml"].map(|path| schema_of(&home.path(path)).0["title"].clone());
    assert_eq!(titles, ["Handoff job", "Handoff home"]);
}

#[test]
fn an_example_goes_beside_a_projects_readme_and_ignore_file() {
    let home = TestHome::empty();
    ["README.md", ".gitignore"].iter().for_each(|path| home.write(path, "mine"));
    let mut messages = MessageTable::default();
    for case in ["at first", "again"] {
        messages.add(case, &home.planner(&["init", "--example", "triage"]).assert_exit_code(0));
    }
    assert_snapshot!(messages);
    assert_eq!([home.read("README.md"), home.read(".gitignore")], ["mine"; 2]);
    assert_eq!(home.planner(&["check"]).code, Some(0));
}

#[test]
fn an_example_is_never_mixed_with_a_file_that_it_would_run() {
    let home = TestHome::empty();
    home.write("deploy.sh", "mine");
    let output = home.planner(&["init", "--example", "deploy"]);
    assert_snapshot!(output.stderr, @"
    error[usage]: the example would need to replace `deploy.sh`. Nothing was written

    hint: give it a folder of its own: `planner init --example deploy --home deploy`
    ");
    assert_eq!(
        (output.code, home.names("."), home.read("deploy.sh")),
        (Some(2), vec!["deploy.sh".into()], "mine".into())
    );
}
