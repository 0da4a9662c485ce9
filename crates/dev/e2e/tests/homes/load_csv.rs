//! `examples/load-csv`, with a real PostgreSQL.

use std::{
    fs,
    os::unix::process::ExitStatusExt,
    process::{Child, Stdio},
    thread,
};

use handoff_e2e::wait_for_a_new_slot;
use handoff_test_support::standins::real::variable;
use handoff_test_support::wait_until;

use crate::example::Example;

/// Far more than a pipe or a socket holds, so that a kill can cut the rows short.
const ROWS: usize = 20_000;

/// Holds a load at a row, or at its commit, for as long as the table `hold` has a row.
const BRAKE: &str = "
    CREATE TABLE hold AS SELECT;
    CREATE FUNCTION brake() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE EXISTS (SELECT FROM hold) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN NEW;
    END $$;";
const AT_THE_KEY: &str = "CREATE TRIGGER brake AFTER INSERT ON loads EXECUTE FUNCTION brake()";
const HALFWAY: &str = "CREATE TRIGGER brake BEFORE INSERT ON sales FOR EACH ROW WHEN (NEW.amount = 10000) EXECUTE FUNCTION brake()";
const AT_THE_COMMIT: &str = "CREATE CONSTRAINT TRIGGER brake AFTER INSERT ON loads INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION brake()";
const HELD: &str = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Executor,
    Psql,
    ExecutorAndPsql,
    Session,
}

fn set_up(database: &str) -> Example {
    let (port, password) = (variable("POSTGRES_PORT"), variable("POSTGRES_PASSWORD"));
    let variables = [
        ("PGHOST", "localhost"),
        ("PGPORT", &port),
        ("PGDATABASE", database),
        ("PGUSER", "loader"),
        ("PGPASSWORD", &password),
    ];
    let home = Example::init("load-csv", &variables);
    home.shell_stdout(&format!("createdb {database}"));
    home.edit("handoff.toml", "5432", &port);
    home.edit("handoff.toml", "shop", database);
    home.write("secrets/postgres", &password);
    home.follow_to("Set up", &["finished"]);
    home
}

fn query(home: &Example, sql: &str) -> String {
    home.write("query.sql", sql);
    home.shell_stdout(
        "psql --no-psqlrc --quiet --no-align --tuples-only --set ON_ERROR_STOP=1 --file query.sql",
    )
}

/// Plans a file of sales whose amounts count up from 1.
fn plan_rows(home: &Example, rows: usize) -> String {
    let sales: String = (1..=rows).map(|amount| format!("04/01/2027,Harbour,tea-01,{amount}\n")).collect();
    home.write("inbox/sales.csv", format!("date,shop,sku,amount\n{sales}"));
    home.plan_now("sales")
}

#[track_caller]
fn assert_loaded_once(home: &Example, rows: usize) {
    let counts =
        query(home, "SELECT count(*), count(DISTINCT amount), (SELECT count(*) FROM loads) FROM sales");
    assert_eq!((counts, home.names("rejected").len()), (format!("{rows}|{rows}|1"), 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_file_is_cleaned_and_loaded_once() {
    let home = set_up("as_the_readme_says");
    let shown = home.follow_to("Load", &["published"]).stdout;
    assert!(shown.contains("unreadable date") && shown.contains("unreadable amount"), "{shown}");
    home.follow_to("Run it again", &["published", "skipped"]);
    let loaded = [
        "2027-01-04|North Gate|TEA-01|4.50",
        "2027-01-04|North Gate|TEA-01|4.50",
        "2027-01-04|Málaga|URN-20|1249.00",
        "2027-01-05|Harbour|MUG-07|-12.00",
    ];
    assert_eq!(query(&home, "TABLE sales"), loaded.join("\n"));
    home.assert_whole_readme_was_followed();

    // As a spreadsheet saves it, with cells that psql or SQL would obey if they were not data.
    let saved = "\u{feff}Sales\r\nDate;Shop;SKU;Amount\r\n06/01/2027;\"'); drop table sales; --\";\"a\r\n\\.\r\n\\! b\";1\r\n";
    home.write("inbox/sales.csv", saved);
    home.follow_to("Load", &["published"]);
    assert_eq!(query(&home, "SELECT shop, sku FROM sales OFFSET 4"), "'); Drop Table Sales; --|A \\. \\! B");
    home.assert_not_stored(&variable("POSTGRES_PASSWORD"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_refused_row_loads_nothing_until_the_cause_is_mended() {
    let home = set_up("refusing");
    query(&home, "ALTER TABLE sales ADD CONSTRAINT small CHECK (amount < 3)");
    let run = plan_rows(&home, 3);
    home.executor(&["run", &run]).assert_status("deferred unavailable").assert_stderr_contains("small");
    assert_eq!(query(&home, "SELECT count(*) FROM sales"), "0");
    query(&home, "ALTER TABLE sales DROP CONSTRAINT small");
    home.executor(&["run", &run]).assert_status("published");
    assert_loaded_once(&home, 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_executor_that_is_killed_around_either_step_loads_once() {
    let points = ["before send load", "after send load", "before send set-aside", "after send set-aside"];
    side_by_side(points, |point| {
        let home = set_up(&point.replace([' ', '-'], "_"));
        let run = plan_rows(&home, 3);
        let mut executor = home.command("executor");
        let killed = executor.args(["run", &run]).env("HANDOFF_CRASH_AT", format!("{point} #1")).output();
        assert_eq!(killed.expect("it starts").status.signal(), Some(9), "{point}");
        // The next night comes before anyone has looked.
        wait_for_a_new_slot();
        home.shell("planner plan sales | executor run -").assert_status("skipped");
        home.executor(&["run", &run]).assert_status("published");
        assert_loaded_once(&home, 3);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_load_that_is_killed_while_it_runs_loads_once() {
    for (place, trigger) in [("key", AT_THE_KEY), ("halfway", HALFWAY), ("commit", AT_THE_COMMIT)] {
        side_by_side([Victim::Executor, Victim::Psql, Victim::ExecutorAndPsql, Victim::Session], |victim| {
            let home = set_up(&format!("{victim:?}_{place}").to_lowercase());
            query(&home, &format!("{BRAKE}{trigger}"));
            let run = plan_rows(&home, ROWS);
            let mut executor = home.command("executor");
            let executor = executor.args(["run", &run]).stdout(Stdio::null()).stderr(Stdio::null());
            let mut executor = executor.spawn().expect("it starts");
            wait_until("the load is held", || query(&home, &format!("SELECT count(*) {HELD}")) == "1");

            kill(&home, &mut executor, victim);
            assert_eq!(query(&home, "SELECT count(*) FROM sales"), "0");
            if victim == Victim::Executor {
                home.executor(&["run", &run]).assert_status("deferred locked");
            }
            query(&home, "DELETE FROM hold");
            executor.wait().expect("it ends");
            wait_until("psql has ended", || home.executor(&["run", &run]).status() != "deferred locked");
            home.executor(&["run", &run]).assert_status("published");
            assert_loaded_once(&home, ROWS);
        });
    }
}

fn kill(home: &Example, executor: &mut Child, victim: Victim) {
    let psql =
        fs::read_to_string(format!("/proc/{0}/task/{0}/children", executor.id())).expect("this is Linux");
    if matches!(victim, Victim::Executor | Victim::ExecutorAndPsql) {
        executor.kill().and_then(|()| executor.wait()).expect("it is ours");
    }
    match victim {
        Victim::Executor => {}
        Victim::Psql | Victim::ExecutorAndPsql => drop(home.shell_stdout(&format!("kill -9 {psql}"))),
        Victim::Session => wait_until("the session is ended", || {
            query(home, &format!("SELECT pg_terminate_backend(pid) {HELD}")) == "t"
        }),
    }
}

/// Most of each case's time is spent waiting.
fn side_by_side<Case: Send>(cases: impl IntoIterator<Item = Case>, test: impl Fn(Case) + Sync) {
    thread::scope(|scope| cases.into_iter().for_each(|case| drop(scope.spawn(|| test(case)))));
}
