//! The review pages, and the server that shows them.
//!
//! Pages are whole documents with no script, and fetch nothing. A request goes through `connections` (limits on
//! slow clients), `guard` and `access` (who may ask) and `routes` (which page answers). This crate links no destination.
//! Only a POST changes anything, and it can only save a verdict or an edit, through the [`Backend`].

mod access;
mod attempt_page;
mod badge;
mod chart;
mod chrome;
mod connections;
mod edit_page;
mod error;
mod error_page;
mod form;
mod guard;
mod history;
mod inbox;
mod job_cache;
mod job_page;
mod markdown;
mod page;
mod reviewers;
mod routes;
mod run_page;
mod token;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use access::Access;
use connections::Listener;
pub use error::StartError;
use handoff_home::Home;
use handoff_schemas::Problem;
use handoff_status::{
    JobWorld, World,
    review::{CorrectionRequest, VerdictRequest},
};
use job_cache::JobCaches;
pub use reviewers::Reviewers;
pub use token::Token;

/// All that the pages can do outside themselves: read a home, and record a verdict or an edit.
pub trait Backend: Send + Sync + 'static {
    fn world<'a>(&self, home: &'a Home) -> Box<dyn JobWorld + 'a>;

    /// Returns the verdict's file.
    fn record_verdict(
        &self,
        world: &dyn World,
        folder: &Path,
        request: &VerdictRequest<'_>,
    ) -> Result<PathBuf, Problem>;

    /// Returns the file of the rejection that goes with it.
    fn record_correction(
        &self,
        world: &dyn World,
        folder: &Path,
        request: &CorrectionRequest<'_>,
    ) -> Result<PathBuf, Problem>;
}

pub struct ServerConfig<'a> {
    pub home: &'a Path,
    /// `HOST:PORT`, or a port of the loopback address.
    pub listen: &'a str,
    /// Where a proxy answers for this server.
    pub review_url: Option<&'a str>,
    pub token: Token,
}

pub struct Server {
    listener: Listener,
    site: Arc<Site>,
}

/// What every request shares. The home is opened again for each, so edits need no restart.
struct Site {
    home: PathBuf,
    backend: Box<dyn Backend>,
    access: Access,
    caches: JobCaches,
}

impl Server {
    pub fn bind(config: ServerConfig<'_>, backend: impl Backend) -> Result<Self, StartError> {
        let listener = Listener::bind(config.listen)
            .map_err(|source| StartError::Listen { address: config.listen.into(), source })?;
        let access = Access::new(config.token, listener.address().ip(), config.review_url, config.home)?;
        let site = Site {
            home: config.home.into(),
            backend: Box::new(backend),
            access,
            caches: JobCaches::default(),
        };
        Ok(Self { listener, site: Arc::new(site) })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// Where the inbox is: on this host, then at `review_url` if there is one. Neither holds the token.
    pub fn urls(&self) -> Vec<String> {
        let mut own = self.address();
        if own.ip().is_unspecified() {
            own.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        [format!("http://{own}/")].into_iter().chain(self.site.access.public_url()).collect()
    }

    /// Answers until the process is ended.
    pub fn run(self) -> ! {
        let site = Arc::clone(&self.site);
        thread::spawn(move || site.caches.keep_fresh(&site.home, &*site.backend));
        self.listener.serve(routes::router(self.site))
    }
}
