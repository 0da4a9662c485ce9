//! The review pages, and the server that shows them.
//!
//! Pages are whole documents with no script, and fetch nothing. Every request passes [`access`] first.
//! Only a POST changes anything, and it can only save a verdict: nothing here sends or signs.

mod access;
mod badge;
mod inbox;
mod indexes;
mod markdown;
mod notice;
mod page;
mod routes;
mod run_page;
mod token;
mod wire;

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::{Path, PathBuf},
    thread,
};

use access::Access;
use handoff_home::Home;
use handoff_schemas::{Code, Problem};
use indexes::Indexes;
pub use token::Token;
use wire::Listener;

pub struct Server {
    listener: Listener,
    site: Site,
    address: SocketAddr,
}

/// What every request shares. The home is opened anew for each, so edits need no restart.
struct Site {
    home: PathBuf,
    access: Access,
    indexes: Indexes,
}

impl Server {
    /// `listen` is `HOST:PORT`, or a port of the loopback address.
    pub fn bind(home: &Path, listen: &str, token: Token) -> Result<Self, Problem> {
        let review_url = Home::open(home)?.shared().review_url.clone();
        let listener = match listen.parse() {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            Err(_) => TcpListener::bind(listen),
        };
        let (address, listener) =
            listener.and_then(|it| Ok((it.local_addr()?, Listener::new(it)?))).map_err(|error| {
                let hint = "give a free address, such as --listen 127.0.0.1:8081; port 0 picks one";
                Problem::new(Code::Usage, format!("cannot listen on {listen}: {error}"), hint)
            })?;
        let access = Access::new(token, address.ip(), review_url.as_deref())?;
        Ok(Self { listener, address, site: Site { home: home.into(), access, indexes: Indexes::default() } })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where the inbox is: on this host, then at `review_url` if there is one. Neither holds the token.
    pub fn urls(&self) -> Vec<String> {
        let mut own = self.address;
        if own.ip().is_unspecified() {
            own.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        [format!("http://{own}/")].into_iter().chain(self.site.access.public_url()).collect()
    }

    /// Answers until the process is ended. `note` is told of each verdict.
    pub fn run(&self) -> ! {
        thread::scope(|scope| {
            scope.spawn(|| self.site.indexes.keep_fresh(&self.site.home));
            self.listener.serve(&|request| self.site.answer(request))
        })
    }
}
