//! The ledger in PostgreSQL, which executors on several hosts share.
//!
//! | guard | stops |
//! | --- | --- |
//! | an advisory lock on the job | two executors working at once, while both are connected |
//! | the key `(job, slot, seq)` | an append on lines that are no longer the last |
//! | a lease on each intent | a new claim while a sender that lost its connection may still be sending |

mod address;
mod claim;
mod locks;
mod moving;
mod pooler;
mod records;
mod schema;
mod session;
mod tls;

use std::{cell::RefCell, rc::Rc, time::Instant};

use address::Address;
use handoff_home::Home;
use handoff_schemas::{Name, Problem, job::Secret};
use handoff_sys::disk::RealDisk;
pub use moving::Moved;
use records::Records;
use session::Session;

use crate::{Ledger, files::Files};

/// A failed connection is not tried again for this many times as long as it took. Otherwise a list of
/// a thousand runs would sit out a thousand time-outs.
const REST_FACTOR: u32 = 10;

/// A home's database. It connects when it is first asked, and again when the connection is lost.
pub struct Database<'a> {
    home: &'a Home,
    url: &'a Secret,
    session: RefCell<Option<Rc<Session<'a>>>>,
    outage: RefCell<Option<(Instant, Problem)>>,
}

impl<'a> Database<'a> {
    /// `None` when the home's ledger is in files.
    pub fn of(home: &'a Home) -> Option<Self> {
        let url = home.shared().ledger_secret()?;
        Some(Self { home, url, session: RefCell::default(), outage: RefCell::default() })
    }

    pub fn ledger(&self, job: &Name) -> Ledger<'_> {
        let local = Files::new(&RealDisk, &self.home.ledger(), job);
        Ledger { folder: local.folder.clone(), store: Box::new(Records { database: self, local }) }
    }

    /// Brings the tables up to this version. Returns the versions before and after.
    pub fn migrate(&self) -> Result<(i32, i32), Problem> {
        let session = self.session()?;
        let before = session.version.get();
        schema::migrate(&session)?;
        Ok((before, session.version.get()))
    }

    fn open_session(&self) -> Option<Rc<Session<'a>>> {
        self.session.borrow().clone().filter(|session| !session.is_lost())
    }

    fn session(&self) -> Result<Rc<Session<'a>>, Problem> {
        if let Some(session) = self.open_session() {
            return Ok(session);
        }
        self.session.take();
        let session = Rc::new(Session::open(Address::read(self.home, self.url)?, &self.home.secrets)?);
        Ok(self.session.borrow_mut().insert(session).clone())
    }

    /// For work that can safely be done twice: a connection that has been idle may turn out to be closed.
    fn ask<T>(&self, work: impl Fn(&Session<'a>) -> Result<T, Problem>) -> Result<T, Problem> {
        if let Some(session) = self.open_session() {
            match work(&session) {
                Err(_) if session.is_lost() => {}
                answer => return answer,
            }
        }
        if let Some((_, problem)) = self.outage.borrow().clone().filter(|(end, _)| Instant::now() < *end) {
            return Err(problem);
        }
        let began = Instant::now();
        let session = self.session().inspect_err(|problem| {
            let rest = began.elapsed() * REST_FACTOR;
            self.outage.replace(Some((Instant::now() + rest, problem.clone())));
        })?;
        work(&session)
    }
}
