//! One connection, on which no statement waits for ever.
//!
//! After any error the session counts as lost: a statement that timed out may still be running, and a
//! transaction may be open.

use std::{
    cell::{Cell, OnceCell},
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use handoff_home::Secrets;
use handoff_schemas::{Code, Problem};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    runtime::Runtime,
    task::JoinHandle,
};
use tokio_postgres::{
    AsyncMessage, Client, Connection, Error, Row,
    error::SqlState,
    types::{ToSql, Type},
};

use super::{
    address::{Address, cause},
    schema,
};

/// PostgreSQL 14 brought `idle_session_timeout`, and a `pg_terminate_backend` that waits.
const SERVER_VERSION_MIN: i32 = 140_000;

/// The server frees the lock of a host that has vanished or frozen after two minutes. A commit waits for
/// the disk and for any synchronous standby, even where the server's default says that it need not.
const SET_UP: &str = "
    SELECT current_setting('server_version_num')::integer,
        current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'),
        to_regclass('handoff_migrations') IS NOT NULL,
        (SELECT set_config(name, '2min', false) FROM pg_settings WHERE name = 'idle_session_timeout'),
        CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
            THEN set_config('synchronous_commit', 'on', false) END,
        set_config('client_min_messages', 'warning', false),
        set_config('handoff.session', $1, false)";

pub(super) type Values<'v> = [(&'v (dyn ToSql + Sync), Type)];

pub(super) struct Session<'a> {
    pub address: Address,
    /// Also in the server's `handoff.session`, unless a pooler has moved us to another of its processes.
    pub mark: String,
    /// What `pooler::check` found.
    pub pooler_check: OnceCell<bool>,
    /// Of the tables. 0 when there are none.
    pub version: Cell<i32>,
    pub secrets: &'a Secrets,
    runtime: Runtime,
    link: Option<(Client, JoinHandle<Result<(), Error>>)>,
    is_lost: Cell<bool>,
    /// The server said that a commit succeeded without its standby.
    skipped_standby: Arc<AtomicBool>,
}

impl<'a> Session<'a> {
    pub fn open(address: Address, secrets: &'a Secrets) -> Result<Self, Problem> {
        let unusable = |cause: String, hint: &str| address.problem(Code::Unavailable, &cause, hint);
        let tls =
            address.tls.connector().map_err(|cause| unusable(cause, "mend the file that the URL names"))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| unusable(error.to_string(), "run this again"))?;
        let mut session = Self {
            address,
            mark: fastrand::u64(..).to_string(),
            pooler_check: OnceCell::new(),
            version: Cell::new(0),
            secrets,
            runtime,
            link: None,
            is_lost: Cell::new(false),
            skipped_standby: Arc::default(),
        };

        let Address { config, timeout, .. } = &session.address;
        let (client, connection) =
            session.wait(*timeout * config.get_hosts().len() as u32, config.connect(tls))?;
        let driver = session.runtime.spawn(drive(connection, session.skipped_standby.clone()));
        session.link = Some((client, driver));

        let facts = session.row(SET_UP, &[(&session.mark, Type::TEXT)])?;
        if facts.get::<_, i32>(0) < SERVER_VERSION_MIN || !facts.get::<_, bool>(1) {
            let hint = "use PostgreSQL 14 or newer, and a database whose encoding is UTF8";
            return Err(session.problem(Code::Unavailable, "its version or its encoding will not do", hint));
        }
        if facts.get(2) {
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

    pub fn problem(&self, code: Code, cause: &str, hint: &str) -> Problem {
        self.address.problem(code, &self.secrets.excerpt(cause.as_bytes()), hint)
    }

    fn client(&self) -> &Client {
        &self.link.as_ref().expect("only `open` and `drop` see a session with no link").0
    }

    fn wait<T>(&self, limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Problem> {
        let problem = match self.runtime.block_on(async { tokio::time::timeout(limit, work).await }) {
            Ok(Ok(_)) if self.skipped_standby.load(Ordering::Relaxed) => {
                self.problem(Code::Unavailable, "a commit's wait for its standby was cancelled", TRY_AGAIN)
            }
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

/// Runs the connection. If a commit's wait for a standby is cancelled, it succeeds with only a warning.
async fn drive<S, T>(mut connection: Connection<S, T>, skipped_standby: Arc<AtomicBool>) -> Result<(), Error>
where
    S: AsyncRead + AsyncWrite + Unpin,
    T: AsyncRead + AsyncWrite + Unpin,
{
    while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
        if matches!(message?, AsyncMessage::Notice(notice) if notice.routine() == Some("SyncRepWaitForLSN")) {
            skipped_standby.store(true, Ordering::Relaxed);
        }
    }
    Ok(())
}

pub(super) const TRY_AGAIN: &str = "check that the database is up and can be reached, then run this again";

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
