//! The review pages, and the server that shows them.
//!
//! Pages are whole documents with no script, and fetch nothing. A request goes through `connections` (limits on
//! slow clients), `access` (who may ask) and `routes` (which page answers). This crate links no destination.
//! Only a POST changes anything, and it can only save a verdict, through the [`Backend`].

mod access;
mod badge;
mod connections;
mod error;
mod error_page;
mod inbox;
mod index_cache;
mod markdown;
mod page;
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
use handoff_status::{JobWorld, World, review::VerdictRequest};
use index_cache::IndexCache;
pub use token::Token;

/// All that the pages can do outside themselves: read a home, and record a verdict.
pub trait Backend: Send + Sync + 'static {
    fn world<'a>(&self, home: &'a Home) -> Box<dyn JobWorld + 'a>;

    /// Returns the verdict's file.
    fn record_verdict(
        &self,
        world: &dyn World,
        folder: &Path,
        request: &VerdictRequest<'_>,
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
    indexes: IndexCache,
}

impl Server {
    pub fn bind(config: ServerConfig<'_>, backend: impl Backend) -> Result<Self, StartError> {
        let listener = Listener::bind(config.listen)
            .map_err(|source| StartError::Listen { address: config.listen.into(), source })?;
        let access = Access::new(config.token, listener.address().ip(), config.review_url)?;
        let site = Site {
            home: config.home.into(),
            backend: Box::new(backend),
            access,
            indexes: IndexCache::default(),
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
        thread::spawn(move || site.indexes.keep_fresh(&site.home, &*site.backend));
        self.listener.serve(routes::router(self.site))
    }
}
