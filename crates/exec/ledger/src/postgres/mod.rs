//! The ledger in PostgreSQL, which executors on several hosts share.
//!
//! | guard | stops |
//! | --- | --- |
//! | an advisory lock on the job | two executors working at once, while both are connected |
//! | the key `(job, slot, seq)` | an append on lines that are no longer the last |
//! | a lease on each intent | a new claim while a sender that lost its connection may still be sending |

mod check;
mod claim;
mod config;
mod locks;
mod pooler;
mod schema;
mod session;
mod store;
mod tls;
mod transfer;

use std::{cell::RefCell, path::Path, rc::Rc, time::Instant};

use config::ConnectionConfig;
use handoff_home::{Home, LedgerFolder};
use handoff_schemas::{Name, job::Secret};
use handoff_sys::disk::RealDisk;
use session::Session;
use store::PostgresStore;
pub use transfer::{TransferCounts, TransferError};

use crate::{Ledger, LedgerError, files::FileStore};

/// A failed connection is not tried again for this many times as long as it took. Otherwise a list of
/// a thousand runs would wait for a thousand time-outs.
const BACKOFF_FACTOR: u32 = 10;

/// A home's database. It connects when it is first asked, and again when the connection is lost.
pub struct Database<'a> {
    home: &'a Home,
    url: &'a Secret,
    session: RefCell<Option<Rc<Session<'a>>>>,
    outage: RefCell<Option<Outage>>,
}

/// The last failure to connect.
struct Outage {
    retry_at: Instant,
    error: LedgerError,
}

impl<'a> Database<'a> {
    /// `None` when the home's ledger is in files.
    pub fn of(home: &'a Home) -> Option<Self> {
        let url = home.shared().ledger_secret()?;
        Some(Self { home, url, session: RefCell::default(), outage: RefCell::default() })
    }

    pub fn ledger(&self, job: &Name) -> Ledger<'_> {
        let local = FileStore::new(&RealDisk, self.home.paths().ledger(), job);
        Ledger { folder: local.folder.clone(), store: Box::new(PostgresStore { database: self, local }) }
    }

    /// Brings the tables up to this version. Returns the versions before and after.
    pub fn migrate(&self) -> Result<(i32, i32), LedgerError> {
        let session = self.session()?;
        let before = session.schema_version.get();
        schema::migrate(&session)?;
        Ok((before, session.schema_version.get()))
    }

    /// Takes in the file ledger at `root`, and closes it. After a failure or a crash, it can be run again.
    pub fn import(&self, root: &Path) -> Result<TransferCounts, TransferError> {
        transfer::import(self, &LedgerFolder::new(root))
    }

    /// Writes every record into a new folder, as a file ledger. The database is not changed.
    pub fn export(&self, root: &Path) -> Result<TransferCounts, TransferError> {
        transfer::export(self, root)
    }

    /// The current session, unless there is none or it is lost.
    fn live_session(&self) -> Option<Rc<Session<'a>>> {
        self.session.borrow().clone().filter(|session| !session.is_lost())
    }

    /// The live session, or a new one.
    fn session(&self) -> Result<Rc<Session<'a>>, LedgerError> {
        if let Some(session) = self.live_session() {
            return Ok(session);
        }
        self.disconnect();
        let config = ConnectionConfig::read(self.home, self.url)?;
        let session = Rc::new(Session::open(config, &self.home.secrets)?);
        self.session.replace(Some(session.clone()));
        Ok(session)
    }

    /// The connection closes once its last user has dropped it.
    fn disconnect(&self) {
        self.session.take();
    }

    /// Runs `work`, and runs it again on a new connection if the old one turns out to be closed.
    /// So `work` must be safe to do twice.
    fn with_reconnect<T>(
        &self,
        work: impl Fn(&Session<'a>) -> Result<T, LedgerError>,
    ) -> Result<T, LedgerError> {
        if let Some(session) = self.live_session() {
            match work(&session) {
                Err(_) if session.is_lost() => {}
                answer => return answer,
            }
        }
        if let Some(outage) = &*self.outage.borrow()
            && Instant::now() < outage.retry_at
        {
            return Err(outage.error.clone());
        }
        let started_at = Instant::now();
        match self.session() {
            Ok(session) => work(&session),
            Err(error) => {
                let backoff = started_at.elapsed() * BACKOFF_FACTOR;
                self.outage
                    .replace(Some(Outage { retry_at: Instant::now() + backoff, error: error.clone() }));
                Err(error)
            }
        }
    }
}
