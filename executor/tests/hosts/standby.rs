//! A primary of its own, with a real synchronous standby that can be stopped.

use handoff_test_support::{Server, TestHome, assert_snapshot, wait_until};

use crate::{RunningExecutor, free_port, hook, receiver, unprivileged};

const BEFORE_THE_INTENT: &str = "before commit 2027-01-04T070000Z #1";
const WAITING: &str = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

struct ReplicatedDatabase {
    folder: TestHome,
    url: String,
}

impl ReplicatedDatabase {
    /// The primary's default is `synchronous_commit = local`, which skips the standby.
    fn start() -> Self {
        let port = free_port();
        let pair =
            Self { folder: TestHome::empty(), url: format!("postgres://loader@127.0.0.1:{port}/postgres") };
        pair.shell(&format!(
            r#"initdb --no-sync --username loader --auth trust --encoding UTF8 --no-locale primary
            printf '%s\n' "listen_addresses = '127.0.0.1'" "port = {port}" "unix_socket_directories = ''" \
                "synchronous_standby_names = '*'" "synchronous_commit = local" >>primary/postgresql.conf
            pg_ctl --pgdata primary --log primary.log start
            pg_basebackup --dbname {} --pgdata standby --write-recovery-conf --checkpoint fast --no-sync
            printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$PWD'" >>standby/postgresql.conf"#,
            pair.url
        ));
        pair.start_standby();
        pair
    }

    #[track_caller]
    fn shell(&self, script: &str) {
        let output = unprivileged(&self.folder, "sh").args(["-ec", script]).output().expect("sh starts");
        assert!(output.status.success(), "{output:?}");
    }

    fn start_standby(&self) {
        self.shell("pg_ctl --pgdata standby --log standby.log start");
        wait_until("the standby follows", || {
            self.sql("SELECT sync_state FROM pg_stat_replication") == "sync\n"
        });
    }

    fn stop_standby(&self) {
        self.shell("pg_ctl --pgdata standby stop --mode immediate");
    }

    fn sql(&self, statement: &str) -> String {
        self.folder.command("psql").args(["-AtX", &self.url, "-c", statement]).output().map_or_else(
            |error| panic!("psql: {error}"),
            |output| String::from_utf8_lossy(&output.stdout).into_owned(),
        )
    }

    fn host(&self, server: &Server) -> TestHome {
        let home = TestHome::article_job(&hook(server));
        home.write("handoff.toml", "ledger = { postgres = { env = 'DATABASE_URL' } }");
        home.with_variable("DATABASE_URL", &format!("{}?connect_timeout=2", self.url)).sealed()
    }
}

impl Drop for ReplicatedDatabase {
    fn drop(&mut self) {
        let script = "for it in standby primary; do pg_ctl --pgdata $it stop --mode immediate; done";
        // Either may have stopped already.
        let _ = unprivileged(&self.folder, "sh").args(["-c", script]).output();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_is_sent_on_an_intent_that_the_standby_lacks() {
    let pair = ReplicatedDatabase::start();
    let server = receiver();
    // Each way of ending the wait leaves the row to be read on the primary.
    for end_the_wait in ["pg_terminate_backend", "pg_cancel_backend"] {
        let home = pair.host(&server);
        let frozen = RunningExecutor::frozen_at(&home, BEFORE_THE_INTENT);
        pair.stop_standby();
        let output = std::thread::scope(|scope| {
            let waking = scope.spawn(|| frozen.wake());
            let ended = || pair.sql(&format!("SELECT {end_the_wait}(pid) {WAITING}")) == "t\n";
            wait_until("the intent waits for the standby", || waking.is_finished() || ended());
            waking.join().unwrap()
        });
        let output = output.assert_status("deferred unavailable");
        assert_snapshot!(output.stderr, @"
        error[unavailable]: step `hook` was not sent to `hook`: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: no answer in 2s, while waiting for its synchronous standby. The record may have been stored anyway.
          Nothing has been sent.

        hint: check the standbys in `synchronous_standby_names`, then run this again
          to resume: executor run digest/2027-01-04T070000Z
        ");
        assert_eq!(pair.sql("SELECT count(*) FROM handoff_records"), "1\n");
        assert!(server.requests().is_empty());
        pair.start_standby();
        pair.sql("DELETE FROM handoff_records");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_that_is_down_defers_a_run_and_leaves_no_doubt_or_lock() {
    let pair = ReplicatedDatabase::start();
    let server = receiver();
    let home = pair.host(&server);
    home.executor(&["ledger", "migrate"]).assert_status("finished");
    assert_snapshot!(home.executor(&["check"]).stdout, @"
    digest: runs: ok: runs/digest can be written
    digest: ledger: ok: ledger/digest can be written; PostgreSQL at 127.0.0.1:[PORT] takes appends, and its tables have version 1; commits wait for a synchronous standby, whatever `synchronous_commit` says
        not checked: that a standby has each commit before it takes over
        not checked: who the server is: the connection has no TLS
    digest: destination `hook` (webhook): ok: its address and secrets are well formed
        not checked: that the receiver is up and accepts them, since any request might have an effect
    ");
    pair.stop_standby();
    for _ in 0..2 {
        let output = home.run().assert_status("deferred unavailable");
        assert_snapshot!(output.stderr, @"
        error[unavailable]: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: no answer in 2s, while waiting for its synchronous standby

        hint: check the standbys in `synchronous_standby_names`, then run this again
        ");
    }
    pair.start_standby();
    home.run().assert_status("published");
    assert_eq!(server.requests().len(), 1);
}
