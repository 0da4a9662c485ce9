//! Executors with separate homes, on one real PostgreSQL. Run them with `.ci/parts/hosts-test`.
//!
//! What holds for any ledger is in the other suites, which that script runs on PostgreSQL too.

mod connecting;
mod moving;
mod outages;
mod pauses;
mod poolers;
mod rejections;
mod relay;
mod standby;
mod storm;

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::MetadataExt,
    process::{Child, Command, Stdio},
};

use handoff_test_support::{CommandOutput, Database, RUN, Reply, Server, TestHome, wait_until};

const URL: &str = "https://example.org/posts/1";

fn receiver() -> Server {
    Server::replying([Reply::json(200, &serde_json::json!({ "url": URL }))])
}

fn hook(server: &Server) -> String {
    format!("[destinations.hook]\nkind = 'webhook'\nurl = '{}'\n", server.url)
}

/// A host with a sealed run for these destinations.
fn host(database: &Database, destinations: &str) -> TestHome {
    TestHome::article_job(destinations).with_database(database).sealed()
}

/// Another host, to which the jobs and the runs have been copied.
fn second_host(database: &Database, first: &TestHome) -> TestHome {
    let home = TestHome::empty().with_database(database);
    let copied = home.shell(&format!("cp -r '{0}/jobs' '{0}/runs' .", first.path("").display()));
    assert_eq!(copied.code, Some(0));
    home
}

/// An `executor run` that the test does not wait for.
struct RunningExecutor(Option<Child>);

impl RunningExecutor {
    fn start(home: &TestHome, variables: &[(&str, &str)]) -> Self {
        Self::start_run(home, RUN, variables)
    }

    fn start_run(home: &TestHome, run: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = home.command("executor");
        command
            .args(["run", run])
            .envs(variables.iter().copied())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self(Some(command.spawn().expect("the executor starts")))
    }

    /// Returns once it stands still at one of its crash points.
    fn frozen_at(home: &TestHome, point: &str) -> Self {
        Self::run_frozen_at(home, RUN, point)
    }

    fn run_frozen_at(home: &TestHome, run: &str, point: &str) -> Self {
        let running = Self::start_run(home, run, &[("HANDOFF_FREEZE_AT", point)]);
        let stat = format!("/proc/{}/stat", running.id());
        wait_until(point, || fs::read_to_string(&stat).is_ok_and(|stat| stat.contains(") T ")));
        running
    }

    fn id(&self) -> u32 {
        self.0.as_ref().expect("it has not been waited for").id()
    }

    fn wake(self) -> CommandOutput {
        TestHome::empty().shell(&format!("kill -CONT {}", self.id()));
        self.finish()
    }

    fn finish(mut self) -> CommandOutput {
        self.0.take().and_then(|child| child.wait_with_output().ok()).expect("the executor ends").into()
    }
}

impl Drop for RunningExecutor {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.kill().and_then(|()| child.wait())));
    }
}

/// Ends the session that holds a job's lock, as a restart or a broken network would.
fn cut_off_the_holder(database: &Database) {
    let ended = database.sql(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks
         WHERE locktype = 'advisory' AND classid = 'handoff_records'::regclass",
    );
    assert_eq!(ended, "t\n");
}

/// A port that nothing listens on just now, for a server that cannot choose its own.
fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).expect("a free port").port()
}

/// A command in a folder of its own, as a user that PostgreSQL and PgBouncer agree to run as.
fn unprivileged(folder: &TestHome, program: &str) -> Command {
    if fs::metadata("/proc/self").expect("/proc is mounted").uid() != 0 {
        return folder.command(program);
    }
    assert_eq!(folder.shell("chown nobody .").code, Some(0));
    let mut command = folder.command("setpriv");
    command.args(["--reuid", "nobody", "--regid", "nogroup", "--clear-groups", program]);
    command
}
