//! Reads the database's URL. The driver parses all of it but the keys for TLS.

use std::{error::Error, net::IpAddr, time::Duration};

use handoff_home::Home;
use handoff_schemas::job::Secret;
use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};

use super::tls::{Tls, Trust};
use crate::error::{AccessDenied, ServerMessage};

const TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_MAX: Duration = Duration::from_secs(600);
/// libpq's keys that the driver lacks, and that change nothing without GSSAPI and with text that is always UTF-8.
const KEYS_WITHOUT_EFFECT: [&str; 5] =
    ["client_encoding", "gssdelegation", "gsslib", "krbsrvname", "sslcompression"];

#[derive(Clone)]
pub(super) struct ConnectionConfig {
    pub driver: Config,
    pub tls: Tls,
    /// For a connection to one host, and for each statement.
    pub timeout: Duration,
    /// The server, without any secret.
    pub server_name: String,
}

impl ConnectionConfig {
    pub fn read(home: &Home, secret: &Secret) -> Result<Self, AccessDenied> {
        let url = home.secrets.read(secret).map_err(AccessDenied::UnreadableSecret)?;
        Self::parse(home, &url).map_err(|cause| AccessDenied::BadUrl {
            secret: secret.clone(),
            cause: home.secrets.redact(&cause),
        })
    }

    /// `cause` must hold no secret.
    pub fn message(&self, cause: String) -> ServerMessage {
        ServerMessage { server: self.server_name.clone(), cause }
    }

    fn parse(home: &Home, url: &str) -> Result<Self, String> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err("it does not start with postgres://".into());
        }
        let (start, query) = url.split_once('?').unwrap_or((url, ""));
        // The rest of such a password would be taken for a host or an option, and printed.
        if start.matches('@').count() > 1 || query.contains('@') {
            return Err("it has an `@` that does not end the password".into());
        }
        let mut pairs: Vec<_> = query.split('&').filter(|pair| !pair.is_empty()).collect();
        let mut take = |key: &str| {
            let has_key = |pair: &mut &str| pair.split_once('=').is_some_and(|(name, _)| name == key);
            let pair = pairs.extract_if(.., has_key).last()?;
            Some(percent_decode_str(&pair[key.len() + 1..]).decode_utf8_lossy().into_owned())
        };
        let mode = take("sslmode");
        let named_roots = take("sslrootcert");
        let roots =
            named_roots.as_ref().filter(|roots| *roots != "system").map(|file| home.paths().resolve(file));
        let certificate = take("sslcert").map(|file| home.paths().resolve(file));
        let key = take("sslkey").map(|file| home.paths().resolve(file));
        match take("gssencmode").as_deref() {
            // libpq's `prefer` also goes on without GSSAPI where that is not to be had.
            None | Some("disable" | "prefer") => {}
            Some(_) => {
                return Err("`gssencmode` is disable or prefer: only TLS can encrypt the connection".into());
            }
        }
        let fallback_name = take("fallback_application_name");
        pairs.retain(|pair| pair.split_once('=').is_none_or(|(key, _)| !KEYS_WITHOUT_EFFECT.contains(&key)));

        let mut config: Config =
            format!("{start}?{}", pairs.join("&")).parse().map_err(|error| describe_error(&error))?;
        if let Some(password) = config.get_password() {
            home.secrets.remember(&String::from_utf8_lossy(password));
        }
        let host = match config.get_hosts().first().ok_or("it names no host")? {
            Host::Tcp(host) => host.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        };
        let server_name = format!("PostgreSQL at {host}:{}", config.get_ports().first().unwrap_or(&5432));

        let is_local =
            config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let default_mode = if is_local && named_roots.is_none() { "disable" } else { "verify-full" };
        // As in libpq, a root that is named is used in every mode.
        let weakest = if roots.is_some() { Trust::Signed } else { Trust::Anyone };
        let (mode, trust) = match mode.as_deref().unwrap_or(default_mode) {
            "verify-full" => (SslMode::Require, Trust::SignedForHost),
            // Anyone can have a public root sign a certificate for a host of their own.
            _ if named_roots.is_some() && roots.is_none() => {
                return Err("`sslrootcert=system` needs `verify-full`".into());
            }
            "disable" => (SslMode::Disable, Trust::Anyone),
            "allow" | "prefer" => (SslMode::Prefer, weakest),
            "require" => (SslMode::Require, weakest),
            "verify-ca" if roots.is_some() => (SslMode::Require, Trust::Signed),
            "verify-ca" => return Err("`verify-ca` needs `sslrootcert`".into()),
            _ => return Err("`sslmode` is one of disable, prefer, require, verify-ca and verify-full".into()),
        };
        if certificate.is_some() != key.is_some() {
            return Err("`sslcert` and `sslkey` go together".into());
        }

        let timeout = config.get_connect_timeout().copied().unwrap_or(TIMEOUT).min(TIMEOUT_MAX);
        config.ssl_mode(mode).connect_timeout(timeout);
        if config.get_application_name().is_none() {
            config.application_name(fallback_name.as_deref().unwrap_or("handoff"));
        }
        if config.get_hosts().len() > 1 {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        let tls = Tls { trust, roots, identity: certificate.zip(key) };
        Ok(Self { driver: config, tls, timeout, server_name })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(host) => host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
        Host::Unix(_) => true,
    }
}

/// The driver's `Display` gives only the kind, such as "db error", so this adds the cause.
pub(super) fn describe_error(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}
