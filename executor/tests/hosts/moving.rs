//! `executor ledger import` and `export`, on a home that format 1 left.

use std::fs;

use handoff_test_support::{CommandOutput, Database, TestHome, assert_snapshot, repository};

const PUBLISHED: &str = "digest/2026-01-05T070000Z";
const IN_DOUBT: &str = "digest/2026-01-12T070000Z";

fn old_home(database: &Database) -> TestHome {
    let home = TestHome::empty().with_database(database);
    let fixture = repository().join("executor/tests/fixtures/format-1");
    assert_eq!(
        home.shell(&format!("cp -r '{}'/. . && cp -r ledger original", fixture.display())).code,
        Some(0)
    );
    home
}

fn import(home: &TestHome) -> CommandOutput {
    home.executor(&["ledger", "import"])
}

#[track_caller]
fn assert_whole(home: &TestHome) {
    for run in [PUBLISHED, IN_DOUBT] {
        assert_eq!(home.ledger(run), home.read(&format!("original/{run}.jsonl")));
    }
    home.executor(&["run", PUBLISHED]).assert_status("refused replaced");
    home.executor(&["run", &format!("{PUBLISHED}.r2")]).assert_status("published");
    home.executor(&["run", IN_DOUBT]).assert_status("in_doubt");
    assert!(!home.path("public").exists(), "nothing is sent again");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_file_ledger_moves_in_and_out_byte_for_byte() {
    let home = old_home(&Database::create());
    let output = home.executor(&["run", IN_DOUBT]).assert_status("refused ledger_behind");
    assert_snapshot!(output.stderr, @"
    error[ledger_behind]: ledger/digest holds records that have not been moved to PostgreSQL. Nothing was sent

    hint: run `executor ledger import`
    ");
    let output = home.executor(&["ledger", "import", "runs"]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: there is no file ledger at runs: it holds no job's records

    hint: name the folder that `ledger` named before. A new home needs no import
    ");
    let moved = import(&home).assert_status("finished").json_line();
    assert_eq!([&moved["jobs"], &moved["slots"]], [1, 2]);
    assert_whole(&home);
    assert_eq!(import(&home).assert_status("finished").json_line()["records"], 0);

    assert_eq!(
        home.executor(&["ledger", "export", "copy"]).assert_status("finished").json_line()["records"],
        moved["records"]
    );
    home.executor(&["ledger", "export", "copy"]).assert_status("error usage");
    let compared =
        home.shell("diff -rx '.*' original copy && diff -rx '.*' original/digest ledger/digest/imported");
    assert_eq!(compared.code, Some(0), "{compared:#?}");

    fs::write(home.path("handoff.toml"), "").unwrap();
    let output = home.executor(&["run", IN_DOUBT]).assert_status("refused ledger_behind");
    assert_snapshot!(output.stderr, @"
    error[ledger_behind]: ledger/.moved says that this ledger has moved to PostgreSQL. Nothing was sent

    hint: name the database as `ledger` in handoff.toml. `executor ledger export` is the way back to files
    ");
    fs::write(home.path("handoff.toml"), "ledger = 'copy'").unwrap();
    home.executor(&["run", IN_DOUBT]).assert_status("in_doubt");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_import_that_is_killed_at_any_point_is_finished_by_the_next() {
    let logged = old_home(&Database::create());
    logged.shell("HANDOFF_CRASH_LOG=points executor ledger import").assert_status("finished");
    let points = logged.read("points");
    let points: Vec<_> = points.lines().filter(|point| !point.contains(" sync ")).collect();
    assert!(points.contains(&"before commit import #1"), "{points:?}");
    for point in points {
        let home = old_home(&Database::create());
        assert_eq!(home.shell(&format!("HANDOFF_CRASH_AT='{point}' exec executor ledger import")).code, None);
        let status = home.executor(&["run", IN_DOUBT]).status();
        assert!(["refused ledger_behind", "in_doubt"].contains(&&*status), "{point}: {status}");
        import(&home).assert_status("finished");
        assert_whole(&home);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_slot_that_cannot_move_keeps_them_all_where_they_were() {
    let database = Database::create();
    let (home, file) = (old_home(&database), format!("ledger/{IN_DOUBT}.jsonl"));
    let lines = home.read(&file);
    home.write(&file, format!("garbled\n{lines}"));
    let output = import(&home).assert_status("failed ledger_damaged");
    assert_snapshot!(output.stderr, @"
    error[ledger_damaged]: nothing was imported: ledger/digest/2026-01-12T070000Z.jsonl, line 1: the line does not match its checksum. Only this slot is stopped

    hint: restore the file, or move it aside and take the run's own copy with `executor adopt digest/2026-01-12T070000Z`
    ");

    home.write(&file, lines);
    home.replace_ledger(IN_DOUBT, "another host's story");
    let output = import(&home).assert_status("refused ledger_behind");
    assert_snapshot!(output.stderr, @"
    error[ledger_behind]: nothing was imported: ledger/digest/2026-01-12T070000Z.jsonl and the database tell different stories of that slot

    hint: move the file aside and import again, then run `executor adopt digest/2026-01-12T070000Z`
    ");
    assert_eq!(home.ledger(PUBLISHED), "");
    assert_eq!(home.shell("diff -rx .lock original ledger").code, Some(0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tables_of_version_1_open_whole() {
    let database = Database::create();
    let home = old_home(&database);
    home.shell("rm -r ledger");
    database.sql(&fs::read_to_string(repository().join("executor/tests/fixtures/tables-1.sql")).unwrap());
    assert_whole(&home);
}
