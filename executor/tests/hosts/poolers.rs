//! The ledger behind a real PgBouncer.

use std::{
    net::TcpStream,
    process::{Child, Stdio},
};

use handoff_test_support::{ARTICLE, CommandOutput, Database, RUN, TestHome, assert_snapshot, wait_until};

use crate::{RunningExecutor, free_port, hook, host, receiver, relay::Relay, second_host, unprivileged};

struct PgBouncer {
    address: String,
    url: String,
    console_url: String,
    process: Child,
    folder: TestHome,
}

impl PgBouncer {
    fn start(database: &Database, settings: &str) -> Self {
        // PgBouncer refuses `options`. A user's own name is the first schema that it looks in.
        let user = &database.schema;
        let password = Database::password();
        database.sql(&format!(
            "CREATE ROLE {user} LOGIN PASSWORD '{password}'; GRANT ALL ON SCHEMA {user} TO {user}"
        ));
        let server = Database::address().replace(':', " port=");
        let port = free_port();
        let folder = TestHome::empty();
        folder.write(
            "pgbouncer.ini",
            format!(
                "[databases]\nledger = dbname=postgres user={user} password={password} host={server}\n\
                 [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
                 auth_type = any\n{settings}\n"
            ),
        );
        let mut command = unprivileged(&folder, "/usr/sbin/pgbouncer");
        let process = command.arg("pgbouncer.ini").stderr(Stdio::null()).spawn().expect("PgBouncer starts");
        let address = format!("127.0.0.1:{port}");
        let url = format!("postgres://{user}@{address}");
        let bouncer = Self {
            address,
            url: format!("{url}/ledger"),
            console_url: format!("{url}/pgbouncer"),
            process,
            folder,
        };
        wait_until("PgBouncer listens", || TcpStream::connect(&bouncer.address).is_ok());
        bouncer
    }

    /// Has it open this many connections to the server, and leaves them idle.
    fn fill_pool(&self, size: usize) {
        let client = format!("psql -X '{}' -c 'SELECT pg_sleep(0.3)' & ", self.url);
        self.folder.shell(&format!("{} wait", client.repeat(size)));
    }

    fn idle_servers(&self) -> usize {
        let servers = self.folder.shell(&format!("psql -AtX '{}' -c 'SHOW SERVERS'", self.console_url));
        servers.stdout.matches("|idle|").count()
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn check(home: &TestHome, url: &str) -> CommandOutput {
    home.command("executor").arg("check").env("DATABASE_URL", url).output().expect("it starts").into()
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn check_refuses_a_pooler_that_shares_its_connections() {
    for (settings, idle) in [
        ("pool_mode = transaction", 0),
        ("pool_mode = transaction", 3),
        ("pool_mode = transaction\ndefault_pool_size = 1", 0),
        ("pool_mode = transaction\nserver_round_robin = 1", 2),
        ("pool_mode = transaction\nserver_reset_query_always = 1", 2),
        ("pool_mode = statement", 0),
    ] {
        let database = Database::create();
        let bouncer = PgBouncer::start(&database, settings);
        bouncer.fill_pool(idle);
        let output = check(&host(&database, &hook(&receiver())), &bouncer.url);
        let output = output.assert_exit_code(1);
        assert_snapshot!(output.stderr, @"
        error[unavailable]: digest: ledger: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: it is behind a pooler in transaction or statement mode, where a job's lock does not hold

        hint: connect to PostgreSQL directly, or set `pool_mode = session` for this database or user
        ");
    }
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_session_pooler_works_whatever_its_size() {
    for size in [1, 5] {
        let database = Database::create();
        let server = receiver();
        let bouncer =
            PgBouncer::start(&database, &format!("pool_mode = session\ndefault_pool_size = {size}"));
        let url = format!("{}?connect_timeout=3", bouncer.url);
        let home = host(&database, &hook(&server)).with_variable("DATABASE_URL", &url);
        let checked = check(&home, &url);
        assert_eq!(checked.code, Some(0), "{checked:#?}");
        assert_eq!(checked.stdout.contains("not checked: that any pooler is in session mode"), size == 1);
        home.run().assert_status("published");
        home.run().assert_status("published");
        assert_eq!(server.requests().len(), 1);
    }
}

const BEFORE_THE_INTENT: &str = "before commit 2027-01-04T070000Z #1";

/// Freezes a run and breaks its connection. The pooler resets its server process, and keeps it for the next client.
fn cut_off_before_its_intent(home: &TestHome, relay: &Relay, bouncer: &PgBouncer) -> RunningExecutor {
    let frozen = RunningExecutor::frozen_at(home, BEFORE_THE_INTENT);
    relay.cut();
    wait_until("the server process is back in the pool", || bouncer.idle_servers() == 1);
    frozen
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn the_lock_is_taken_again_when_the_pooler_hands_back_the_same_process() {
    let database = Database::create();
    let server = receiver();
    let bouncer = PgBouncer::start(&database, "pool_mode = session");
    let relay = Relay::pass_through(&bouncer.address, &format!("{}?sslmode=disable", bouncer.url));
    let first = host(&database, &hook(&server)).with_variable("DATABASE_URL", &relay.url);
    let second = second_host(&database, &first);
    let frozen = cut_off_before_its_intent(&first, &relay, &bouncer);

    second.draft_article("Next week", ARTICLE);
    second.seal_draft("2027-01-11T07:00:00Z").assert_status("sealed");
    second.executor(&["run", "digest/2027-01-11T070000Z"]).assert_status("published");
    let output = frozen.wake().assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    error[locked]: step `hook` was not sent to `hook`: this executor's claim on `digest` has lapsed, and another may have had it since.
      Nothing has been sent.

    hint: run this again to see where it stands
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert_eq!(server.requests().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_process_that_the_pooler_has_given_to_another_client_is_left_alone() {
    let database = Database::create();
    let bouncer = PgBouncer::start(&database, "pool_mode = session");
    let relay = Relay::pass_through(&bouncer.address, &format!("{}?sslmode=disable", bouncer.url));
    let server = receiver();
    let home = host(&database, &hook(&server)).with_variable("DATABASE_URL", &relay.url);
    let frozen = cut_off_before_its_intent(&home, &relay, &bouncer);

    let waits_for_the_outcome = "DO $$ BEGIN WHILE (SELECT count(*) FROM handoff_records) < 2 LOOP PERFORM pg_sleep(0.05); END LOOP; END $$";
    let mut other =
        home.command("psql").args(["-qX", &bouncer.url, "-c", waits_for_the_outcome]).spawn().unwrap();
    wait_until("the other client has the process", || bouncer.idle_servers() == 0);
    frozen.wake().assert_status("published");
    assert!(other.wait().unwrap().success());
    assert_eq!(home.ledger(RUN).lines().count(), 2);
}
