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
    config::{ConnectionConfig, describe_error},
    schema,
};
use crate::error::{AccessDenied, DatabaseFault, LedgerError, ServerMessage, Unavailable};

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
    pub config: ConnectionConfig,
    /// Random. It is also in the server's `handoff.session`, unless a pooler has moved us to another of its processes.
    pub id: String,
    /// What `pooler::check` found.
    pub pooler_check: OnceCell<bool>,
    /// 0 when there are no tables.
    pub schema_version: Cell<i32>,
    pub secrets: &'a Secrets,
    runtime: Runtime,
    connection: Option<(Client, JoinHandle<Result<(), Error>>)>,
    is_lost: Cell<bool>,
    /// The server said that a commit succeeded without its standby.
    skipped_standby: Arc<AtomicBool>,
}

impl<'a> Session<'a> {
    pub fn open(config: ConnectionConfig, secrets: &'a Secrets) -> Result<Self, LedgerError> {
        let tls = config
            .tls
            .connector()
            .map_err(|cause| Unavailable::Database(DatabaseFault::BadTlsFile, config.message(cause)))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| {
            Unavailable::Database(DatabaseFault::NoAsyncRuntime, config.message(error.to_string()))
        })?;
        let mut session = Self {
            config,
            id: fastrand::u64(..).to_string(),
            pooler_check: OnceCell::new(),
            schema_version: Cell::new(0),
            secrets,
            runtime,
            connection: None,
            is_lost: Cell::new(false),
            skipped_standby: Arc::default(),
        };

        let ConnectionConfig { driver, timeout, .. } = &session.config;
        let connect_timeout = *timeout * driver.get_hosts().len() as u32;
        let (client, connection) = session.block_on(connect_timeout, driver.connect(tls))?;
        let task = session.runtime.spawn(drive(connection, session.skipped_standby.clone()));
        session.connection = Some((client, task));

        let row = session.query_one(SET_UP, &[(&session.id, Type::TEXT)])?;
        let server_version: i32 = row.get(0);
        let has_utf8: bool = row.get(1);
        if server_version < SERVER_VERSION_MIN || !has_utf8 {
            let cause = "its version or its encoding will not do";
            return Err(session.unavailable(DatabaseFault::UnsupportedServer, cause));
        }
        let has_migrations_table: bool = row.get(2);
        if has_migrations_table {
            schema::read_version(&session)?;
        }
        Ok(session)
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.get()
    }

    pub fn has_tables(&self) -> bool {
        self.schema_version.get() > 0
    }

    pub fn query(&self, statement: &str, values: &Values<'_>) -> Result<Vec<Row>, LedgerError> {
        self.block_on(self.config.timeout, self.client().query_typed(statement, values))
    }

    pub fn query_one(&self, statement: &str, values: &Values<'_>) -> Result<Row, LedgerError> {
        self.block_on(self.config.timeout, self.client().query_typed_one(statement, values))
    }

    pub fn execute_batch(&self, statements: &str) -> Result<(), LedgerError> {
        self.block_on(self.config.timeout, self.client().batch_execute(statements))
    }

    /// Names the server, and takes any secret out of `cause`.
    pub fn message(&self, cause: &str) -> ServerMessage {
        self.config.message(self.secrets.excerpt(cause.as_bytes()))
    }

    pub fn unavailable(&self, fault: DatabaseFault, cause: &str) -> LedgerError {
        Unavailable::Database(fault, self.message(cause)).into()
    }

    fn client(&self) -> &Client {
        &self.connection.as_ref().expect("only `open` and `drop` see a session with no connection").0
    }

    fn block_on<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, LedgerError> {
        let error = match self.runtime.block_on(async { tokio::time::timeout(limit, work).await }) {
            Ok(Ok(_)) if self.skipped_standby.load(Ordering::Relaxed) => {
                self.unavailable(DatabaseFault::Failed, "a commit's wait for its standby was cancelled")
            }
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => self.classify(&error),
            Err(_) => self.unavailable(DatabaseFault::Failed, &format!("no answer in {limit:?}")),
        };
        self.is_lost.set(true);
        Err(error)
    }

    fn classify(&self, error: &Error) -> LedgerError {
        let message = self.message(&describe_error(error));
        match error.code() {
            Some(&SqlState::INVALID_PASSWORD | &SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
                AccessDenied::Login(message).into()
            }
            Some(&SqlState::INVALID_CATALOG_NAME) => AccessDenied::NoSuchDatabase(message).into(),
            Some(&SqlState::INSUFFICIENT_PRIVILEGE | &SqlState::INVALID_SCHEMA_NAME) => {
                AccessDenied::Privilege(message).into()
            }
            _ if is_tls_error(error) => AccessDenied::Certificate(message).into(),
            _ => Unavailable::Database(DatabaseFault::Failed, message).into(),
        }
    }
}

impl Drop for Session<'_> {
    /// Closes the connection in good order. Otherwise the server would log every run as a broken connection.
    fn drop(&mut self) {
        let Some((client, task)) = self.connection.take() else { return };
        if self.is_lost() {
            return;
        }
        drop(client);
        // If this fails, the socket closes with the runtime.
        let _ = self.runtime.block_on(async { tokio::time::timeout(Duration::from_secs(1), task).await });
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

fn is_tls_error(error: &Error) -> bool {
    let io_error =
        std::error::Error::source(error).and_then(|source| source.downcast_ref::<std::io::Error>());
    io_error.and_then(std::io::Error::get_ref).is_some_and(|inner| inner.is::<rustls::Error>())
}
