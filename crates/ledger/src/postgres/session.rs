//! One connection, on which no statement waits for ever.
//!
//! After any error the session counts as lost: a statement that timed out may still be running, and a
//! transaction may be open.

use std::{cell::Cell, time::Duration};

use handoff_home::Secrets;
use handoff_schemas::{Code, Problem};
use tokio::{runtime::Runtime, task::JoinHandle};
use tokio_postgres::{
    Client, Error, Row,
    error::SqlState,
    types::{ToSql, Type},
};

use super::{
    address::{Address, cause},
    schema,
};

/// PostgreSQL 14 brought `idle_session_timeout`, and a `pg_terminate_backend` that waits.
const SERVER_VERSION_MIN: i32 = 140_000;

/// The server frees the lock of a host that has vanished or frozen after two minutes. A commit is durable
/// even where the server's default says that it need not be.
const SET_UP: &str = "
    SELECT pid, backend_start::text, current_setting('server_version_num')::integer,
        current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'),
        to_regclass('handoff_migrations') IS NOT NULL,
        (SELECT set_config(name, '2min', false) FROM pg_settings WHERE name = 'idle_session_timeout'),
        CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END
    FROM pg_stat_get_activity(pg_backend_pid())";

pub(super) type Values<'v> = [(&'v (dyn ToSql + Sync), Type)];

/// The server's process for a session. Process ids are used again, so its start is part of it.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Backend {
    pid: i32,
    start: String,
}

pub(super) struct Session<'a> {
    pub address: Address,
    pub backend: Backend,
    /// Of the tables. 0 when there are none.
    pub version: Cell<i32>,
    secrets: &'a Secrets,
    runtime: Runtime,
    link: Option<(Client, JoinHandle<Result<(), Error>>)>,
    is_lost: Cell<bool>,
}

impl<'a> Session<'a> {
    pub fn open(address: Address, secrets: &'a Secrets) -> Result<Self, Problem> {
        let unusable = |cause: String, hint: &str| address.problem(Code::Unavailable, &cause, hint);
        let tls =
            address.tls.connector().map_err(|cause| unusable(cause, "mend the file that the URL names"))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| unusable(error.to_string(), "run this again"))?;
        let (backend, version, is_lost) = Default::default();
        let mut session = Self { address, backend, version, secrets, runtime, link: None, is_lost };

        let Address { config, timeout, .. } = &session.address;
        let (client, connection) =
            session.wait(*timeout * config.get_hosts().len() as u32, config.connect(tls))?;
        session.link = Some((client, session.runtime.spawn(connection)));

        let facts = session.row(SET_UP, &[])?;
        session.backend = Backend { pid: facts.get(0), start: facts.get(1) };
        if facts.get::<_, i32>(2) < SERVER_VERSION_MIN || !facts.get::<_, bool>(3) {
            let hint = "use PostgreSQL 14 or newer, and a database whose encoding is UTF8";
            return Err(session.problem(Code::Unavailable, "its version or its encoding will not do", hint));
        }
        if facts.get(4) {
            schema::read_version(&session)?;
        }
        Ok(session)
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.get()
    }

    pub fn rows(&self, statement: &str, values: &Values<'_>) -> Result<Vec<Row>, Problem> {
        self.wait(self.address.timeout, self.client().query_typed(statement, values))
    }

    pub fn row(&self, statement: &str, values: &Values<'_>) -> Result<Row, Problem> {
        self.wait(self.address.timeout, self.client().query_typed_one(statement, values))
    }

    pub fn script(&self, statements: &str) -> Result<(), Problem> {
        self.wait(self.address.timeout, self.client().batch_execute(statements))
    }

    /// Ends an earlier session of ours. Until it has gone it may hold our lock, or be about to commit.
    pub fn end(&self, earlier: &Backend) -> Result<(), Problem> {
        let statement = "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_get_activity($1) \
                         WHERE backend_start::text = $2";
        let ended = self.rows(statement, &[(&earlier.pid, Type::INT4), (&earlier.start, Type::TEXT)])?;
        if ended.iter().all(|row| row.get(0)) {
            return Ok(());
        }
        Err(self.problem(Code::Unavailable, "a lost connection has not ended yet", TRY_AGAIN))
    }

    pub fn problem(&self, code: Code, cause: &str, hint: &str) -> Problem {
        self.address.problem(code, &self.secrets.excerpt(cause.as_bytes()), hint)
    }

    fn client(&self) -> &Client {
        &self.link.as_ref().expect("only `open` and `drop` see a session with no link").0
    }

    fn wait<T>(&self, limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Problem> {
        let problem = match self.runtime.block_on(async { tokio::time::timeout(limit, work).await }) {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => {
                let (code, hint) = meaning(&error);
                self.problem(code, &cause(error), hint)
            }
            Err(_) => self.problem(Code::Unavailable, &format!("no answer in {limit:?}"), TRY_AGAIN),
        };
        self.is_lost.set(true);
        Err(problem)
    }
}

impl Drop for Session<'_> {
    /// Says goodbye, or the server would log every run as a broken connection.
    fn drop(&mut self) {
        if let Some((client, connection)) = self.link.take().filter(|_| !self.is_lost()) {
            drop(client);
            let _ = self
                .runtime
                .block_on(async { tokio::time::timeout(Duration::from_secs(1), connection).await });
        }
    }
}

const TRY_AGAIN: &str = "check that the database is up and can be reached, then run this again";

fn meaning(error: &Error) -> (Code, &'static str) {
    let io_error =
        std::error::Error::source(error).and_then(|source| source.downcast_ref::<std::io::Error>());
    match error.code() {
        Some(&SqlState::INVALID_PASSWORD | &SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
            (Code::Auth, "check the URL's user and password, and the server's pg_hba.conf")
        }
        Some(&SqlState::INVALID_CATALOG_NAME) => {
            (Code::Auth, "create the database, or correct its name in the URL")
        }
        Some(&SqlState::INSUFFICIENT_PRIVILEGE | &SqlState::INVALID_SCHEMA_NAME) => (
            Code::Auth,
            "run `executor ledger migrate` as the database's owner, and grant this user SELECT and INSERT",
        ),
        _ if io_error.and_then(std::io::Error::get_ref).is_some_and(|inner| inner.is::<rustls::Error>()) => (
            Code::Auth,
            "add `sslrootcert=FILE` to the URL, and use a host name that the server's certificate lists",
        ),
        _ => (Code::Unavailable, TRY_AGAIN),
    }
}
