//! Gets an address that came from a stranger, without letting it lead into the operator's own network.

use std::{
    net::{IpAddr, Ipv4Addr},
    time::{Duration, Instant},
};

use ipnet::IpNet;
use reqwest::{blocking::Response, header::LOCATION, redirect::Policy};
use url::Url;

use super::{REDIRECTS_MAX, builder, describe, parse_url};

/// From IANA's registries of addresses for special purposes.
const NOT_PUBLIC: [&str; 18] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];
const GLOBAL_V6: &str = "2000::/3";
/// An IPv4 address, as a network with only IPv6 reaches it.
const NAT64: &str = "64:ff9b::/96";

/// Each hop connects only to the addresses that were checked, so a name cannot answer differently a second time.
/// No proxy is used, since it would look the name up for itself.
pub fn get_public(mut url: Url, private_hosts: &[String], timeout: Duration) -> Result<Response, String> {
    let began = Instant::now();
    for _ in 0..=REDIRECTS_MAX {
        let host = url.host_str().unwrap_or_default().to_owned();
        let addresses = url.socket_addrs(|| None).map_err(|_| format!("the name {host} was not found"))?;
        if !is_listed(&url, private_hosts) && !addresses.iter().all(|address| is_public(address.ip())) {
            return Err(format!("{host} is not a public address, and `private_hosts` does not list it"));
        }
        let time_left = timeout.saturating_sub(began.elapsed());
        let client =
            builder(&url, time_left).no_proxy().redirect(Policy::none()).resolve_to_addrs(&host, &addresses);
        let response = client
            .build()
            .and_then(|client| client.get(url.clone()).timeout(time_left).send())
            .map_err(describe)?;
        let Some(location) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())
        else {
            return Ok(response);
        };
        let next =
            url.join(&String::from_utf8_lossy(location.as_bytes())).map(String::from).unwrap_or_default();
        url = parse_url(&next).map_err(|_| "it redirects to what is not an http or https address")?;
    }
    Err(format!("it redirects more than {REDIRECTS_MAX} times"))
}

fn is_listed(url: &Url, private_hosts: &[String]) -> bool {
    // A scheme with no port of its own, so that a `:80` that was written is kept.
    let listed =
        private_hosts.iter().filter_map(|host| Url::parse(&format!("any://{}", host.to_lowercase())).ok());
    listed.into_iter().any(|it| {
        it.host_str() == url.host_str()
            && it.port().is_none_or(|port| Some(port) == url.port_or_known_default())
    })
}

fn is_public(address: IpAddr) -> bool {
    let is_in = |network: &str| network.parse::<IpNet>().expect("it is a network").contains(&address);
    match address {
        IpAddr::V6(address) if is_in(NAT64) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(_) if !is_in(GLOBAL_V6) => false,
        _ => !NOT_PUBLIC.into_iter().any(is_in),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_global_address_is_public_however_it_is_wrapped() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.255.255 192.168.0.1 198.19.0.1 224.0.0.1 \
            255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2002:7f00:1:: fc00::1 fe80::1 ff02::1";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in
            ["11.0.0.1", "100.128.0.1", "172.32.0.1", "223.255.255.255", "2a00::1", "64:ff9b::11.0.0.1"]
        {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn an_exception_is_for_that_host_and_any_port_that_it_names() {
        let listed =
            |url: &str| is_listed(&url.parse().unwrap(), &["Wiki.internal".into(), "10.0.0.5:80".into()]);
        assert!(listed("https://wiki.internal:8443/a") && listed("http://10.0.0.5/"));
        assert!(
            !listed("http://a.wiki.internal/")
                && !listed("https://10.0.0.5/")
                && !listed("http://wiki.internal@10.0.0.6/")
        );
    }
}
