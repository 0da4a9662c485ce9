//! Who may see a page, and which pages may post a verdict.
//!
//! The token keeps out other people. `Host` keeps out a site whose name is pointed at this address, and
//! `Origin` a site that posts here from the reviewer's own browser.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
};

use axum::{
    extract::Request,
    http::{
        Method,
        header::{self, AsHeaderName},
    },
};
use handoff_home::HomePaths;
use handoff_schemas::Digest;
use url::{Host, Url};

use crate::{Reviewers, StartError, Token, error_page::ErrorPage};

const COOKIE_SECONDS: u32 = 30 * 24 * 3600;

pub(crate) struct Access {
    /// The one that all reviewers share, while none has their own.
    token: Token,
    reviewers_file: PathBuf,
    listens_on: IpAddr,
    /// `review_url`, where a proxy answers for us.
    public: Option<Url>,
}

pub(crate) struct Admitted {
    /// The holder of the token, if it is their own.
    pub reviewer: Option<String>,
    /// What to set, if the request brought a token that was no cookie.
    pub cookie: Option<String>,
}

impl Access {
    pub fn new(
        token: Token,
        listens_on: IpAddr,
        review_url: Option<&str>,
        home: &Path,
    ) -> Result<Self, StartError> {
        let public = review_url.map(|url| Url::parse(&format!("{}/", url.trim_end_matches('/')))).transpose();
        let public = public.map_err(StartError::ReviewUrl)?;
        let reviewers_file =
            HomePaths::new(home.canonicalize().unwrap_or_else(|_| home.into())).review_tokens_file();
        Ok(Self { token, reviewers_file, listens_on, public })
    }

    pub fn public_url(&self) -> Option<String> {
        self.public.as_ref().map(Url::to_string)
    }

    /// The path below `review_url`, whether or not the proxy has taken its prefix off.
    pub fn path<'a>(&self, request: &'a Request) -> &'a str {
        let path = request.uri().path();
        let inside = self.public.as_ref().and_then(|public| path.strip_prefix(public.path()));
        inside.or(path.strip_prefix('/')).unwrap_or(path)
    }

    /// The error is the page that says why the request is another site's.
    pub fn require_our_own(&self, request: &Request) -> Result<(), ErrorPage<'static>> {
        if !self.knows_host(request) {
            return Err(ErrorPage::UNKNOWN_HOST);
        }
        if request.method() == Method::POST && !self.is_from_our_page(request) {
            return Err(ErrorPage::OTHER_ORIGIN);
        }
        Ok(())
    }

    /// Any port will do, since an SSH tunnel changes it.
    fn knows_host(&self, request: &Request) -> bool {
        let is_ours =
            |ip: IpAddr| ip.is_loopback() || ip == self.listens_on || self.listens_on.is_unspecified();
        host_url(request).is_some_and(|url| match url.host() {
            host if self.public.as_ref().is_some_and(|public| public.host() == host) => true,
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(ip)) => is_ours(ip.into()),
            Some(Host::Ipv6(ip)) => is_ours(ip.into()),
            None => false,
        })
    }

    fn is_from_our_page(&self, request: &Request) -> bool {
        let ours = host_url(request).into_iter().chain(self.public.clone());
        ours.map(|url| url.origin().ascii_serialization())
            .any(|origin| single_header(request, header::ORIGIN) == Some(&origin))
    }

    /// `offered` is a token from the address or from a form. The reviewers' file is read each time, so a withdrawal is at once.
    pub fn admit(&self, request: &Request, offered: Option<&str>) -> Result<Admitted, ErrorPage<'static>> {
        let reviewers = Reviewers::read(&self.reviewers_file).map_err(|problem| {
            tracing::warn!("{problem}");
            ErrorPage::NO_REVIEWERS
        })?;
        let name = self.cookie_name(reviewers.is_some());
        let holder = |token: &str| match &reviewers {
            Some(reviewers) => reviewers.holder_of(token).map(|name| Some(name.to_owned())),
            None => self.token.is(token).then_some(None),
        };
        if let Some((token, reviewer)) = offered.and_then(|token| Some((token, holder(token)?))) {
            let cookie = self.cookie(
                request,
                &format!("{name}={}", token.trim()),
                self.cookie_path(request),
                COOKIE_SECONDS,
            );
            return Ok(Admitted { reviewer, cookie: Some(cookie) });
        }
        // Another program's cookie on this host may hold any bytes.
        let in_cookie = request.headers().get_all(header::COOKIE).iter().find_map(|line| {
            let line = String::from_utf8_lossy(line.as_bytes());
            let mut cookies = line.split(';').filter_map(|cookie| cookie.trim().split_once('='));
            cookies.find_map(|(other, token)| holder(token).filter(|_| other == name))
        });
        match (in_cookie, offered.is_some(), reviewers.is_some()) {
            (Some(reviewer), ..) => Ok(Admitted { reviewer, cookie: None }),
            (None, false, false) => Err(ErrorPage::NO_TOKEN),
            (None, true, false) => Err(ErrorPage::WRONG_TOKEN),
            (None, false, true) => Err(ErrorPage::NO_OWN_TOKEN),
            (None, true, true) => Err(ErrorPage::WRONG_OWN_TOKEN),
        }
    }

    /// Under either name, and also for the whole host, where an earlier version set it.
    pub fn expired_cookies(&self, request: &Request) -> Vec<String> {
        let names = [false, true].map(|is_own| format!("{}=", self.cookie_name(is_own)));
        names
            .iter()
            .flat_map(|name| [self.cookie_path(request), "/"].map(|path| self.cookie(request, name, path, 0)))
            .collect()
    }

    /// Cookies ignore ports, so two servers on one host need two names.
    fn cookie_name(&self, is_own_token: bool) -> String {
        let subject = if is_own_token { &self.reviewers_file.to_string_lossy() } else { self.token.reveal() };
        format!("handoff-{}", Digest::of(format!("cookie {subject}")).short())
    }

    /// Behind a proxy the host has other programs, and they are not to be sent the token.
    fn cookie_path(&self, request: &Request) -> &str {
        let is_proxied = |public: &&Url| {
            let is_its_host = host_url(request)
                .is_some_and(|url| url.host() == public.host() && url.port() == public.port());
            let is_forwarded = ["x-forwarded-for", "x-forwarded-host", "forwarded"]
                .iter()
                .any(|name| request.headers().contains_key(*name));
            is_its_host || is_forwarded || request.uri().path().starts_with(public.path())
        };
        self.public.as_ref().filter(is_proxied).map_or("/", Url::path)
    }

    /// `Lax`, since under `Strict` a link from mail or chat would arrive without it.
    fn cookie(&self, request: &Request, pair: &str, path: &str, seconds: u32) -> String {
        let is_public_https = |public: &Url| {
            public.scheme() == "https" && host_url(request).is_some_and(|url| url.host() == public.host())
        };
        let is_https = single_header(request, "x-forwarded-proto") == Some("https")
            || self.public.as_ref().is_some_and(is_public_https);
        let secure = if is_https { "; Secure" } else { "" };
        format!("{pair}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }
}

/// The address that the `Host` header gives.
fn host_url(request: &Request) -> Option<Url> {
    let host =
        single_header(request, header::HOST).filter(|host| !host.contains(['@', '/', '\\', '?', '#']))?;
    Url::parse(&format!("http://{host}")).ok()
}

/// A header that is given exactly once.
pub(crate) fn single_header(request: &Request, name: impl AsHeaderName) -> Option<&str> {
    let mut values = request.headers().get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
