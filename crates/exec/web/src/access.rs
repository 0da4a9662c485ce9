//! Who may see a page, and which pages may post a verdict.
//!
//! The token keeps out other people. `Host` keeps out a site whose name is pointed at this address, and
//! `Origin` a site that posts here from the reviewer's own browser.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{
        Method,
        header::{self, AsHeaderName},
    },
};
use url::{Host, Url, form_urlencoded};

use crate::{StartError, Token, error_page::ErrorPage};

const COOKIE_SECONDS: u32 = 30 * 24 * 3600;

pub(crate) struct Access {
    token: Token,
    listens_on: IpAddr,
    /// `review_url`, where a proxy answers for us.
    public: Option<Url>,
}

/// Where a request shows the token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TokenPlace {
    Address,
    Cookie,
}

impl Access {
    pub fn new(token: Token, listens_on: IpAddr, review_url: Option<&str>) -> Result<Self, StartError> {
        let public = review_url.map(|url| Url::parse(&format!("{}/", url.trim_end_matches('/')))).transpose();
        let public = public.map_err(StartError::ReviewUrl)?;
        Ok(Self { token, listens_on, public })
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

    /// Every guard, in order. The error is the page that says which one refused.
    pub fn admit(&self, request: &Request) -> Result<TokenPlace, ErrorPage<'static>> {
        if !self.knows_host(request) {
            return Err(ErrorPage::UNKNOWN_HOST);
        }
        let token_place = self.token_place(request)?;
        if request.method() == Method::POST && !self.is_from_our_page(request) {
            return Err(ErrorPage::OTHER_ORIGIN);
        }
        Ok(token_place)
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

    fn token_place(&self, request: &Request) -> Result<TokenPlace, ErrorPage<'static>> {
        let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let in_address = query.find(|(name, _)| name == "token").map(|(_, offered)| self.token.is(&offered));
        // Another program's cookie on this host may hold any bytes.
        let has_cookie = request.headers().get_all(header::COOKIE).iter().any(|line| {
            let line = String::from_utf8_lossy(line.as_bytes());
            let mut cookies = line.split(';').filter_map(|cookie| cookie.trim().split_once('='));
            cookies.any(|(name, offered)| name == self.token.cookie_name() && self.token.is(offered))
        });
        match in_address {
            Some(true) => Ok(TokenPlace::Address),
            _ if has_cookie => Ok(TokenPlace::Cookie),
            Some(false) => Err(ErrorPage::WRONG_TOKEN),
            None => Err(ErrorPage::NO_TOKEN),
        }
    }

    /// `Lax`, since under `Strict` a link from mail or chat would arrive without it.
    pub fn cookie(&self, request: &Request) -> String {
        let is_public_https = |public: &Url| {
            public.scheme() == "https" && host_url(request).is_some_and(|url| url.host() == public.host())
        };
        let is_https = single_header(request, "x-forwarded-proto") == Some("https")
            || self.public.as_ref().is_some_and(is_public_https);
        let name = self.token.cookie_name();
        let secure = if is_https { "; Secure" } else { "" };
        format!(
            "{name}={}; Path=/; Max-Age={COOKIE_SECONDS}; HttpOnly; SameSite=Lax{secure}",
            self.token.reveal()
        )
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
