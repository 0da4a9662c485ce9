//! OpenSSH's `allowed_signers` file, as ssh-keygen(1) describes it.
//!
//! A line with an option that is not enforced here allows nobody.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_schemas::text;
use jiff::{civil, tz::TimeZone};
use ssh_key::{Certificate, HashAlg, PublicKey, certificate::CertType, public::KeyData};
use wildmatch::WildMatch;

use crate::{
    NAMESPACE,
    error::{KeyError, VerdictError},
    signature::fingerprint,
};

const FILE_BYTES_MAX: usize = 4 << 20;

pub(crate) struct Signers {
    /// The file, as the job names it.
    pub name: String,
    entries: Vec<SignerLine>,
    /// Each line that allows nobody, and why. None is quoted: the wrong file may hold a secret.
    pub faults: Vec<String>,
}

struct SignerLine {
    principals: String,
    key: KeyData,
    is_authority: bool,
    namespaces: Option<String>,
    valid_after: Option<DateTime<Utc>>,
    valid_before: Option<DateTime<Utc>>,
}

/// What is wrong with the list that a job calls `name`, and that is at `path`.
pub fn list_faults(name: &Path, path: &Path) -> Vec<String> {
    Signers::read(name, path).faults
}

impl Signers {
    /// A file that cannot be read allows nobody, and has that as its fault.
    pub fn read(name: &Path, path: &Path) -> Self {
        let name = name.display().to_string();
        let read = handoff_home::read_file(path, FILE_BYTES_MAX).map_err(|error| error.to_string());
        let text = read.and_then(|bytes| match bytes.len() {
            0..=FILE_BYTES_MAX => text::decode(&bytes).map_err(|error| error.to_string()),
            _ => Err(format!("larger than the limit of {} MiB", FILE_BYTES_MAX >> 20)),
        });
        text.map_or_else(|cause| Self::nobody(&name, &cause), |text| Self::parse(&name, &text))
    }

    pub fn nobody(name: &str, cause: &str) -> Self {
        Self { name: name.into(), entries: Vec::new(), faults: vec![format!("{name}: {cause}")] }
    }

    fn parse(name: &str, text: &str) -> Self {
        let mut entries = Vec::new();
        let mut faults = Vec::new();
        let lines = text.lines().map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            match SignerLine::parse(line) {
                Ok(entry) => entries.push(entry),
                Err(cause) => faults.push(format!("{name}, line {number}: {cause}")),
            }
        }
        if entries.is_empty() && faults.is_empty() {
            faults.push(format!("{name}: it lists no key"));
        }
        Self { name: name.into(), entries, faults }
    }

    /// Every name under which this key is listed, if some line allows it now.
    pub fn names_of(&self, signer: &KeyData, now: DateTime<Utc>) -> Result<Vec<String>, VerdictError> {
        let listed: Vec<_> = self.entries.iter().filter(|entry| entry.covers(signer)).collect();
        let Some((first, others)) = listed.split_first() else {
            return Err(VerdictError::UnlistedKey {
                fingerprint: fingerprint(signer),
                list: self.name.clone(),
            });
        };
        if let Err(cause) = first.allows(signer, now)
            && others.iter().all(|entry| entry.allows(signer, now).is_err())
        {
            return Err(VerdictError::RefusedKey { list: self.name.clone(), cause });
        }
        Ok(listed.iter().flat_map(|entry| entry.names_of(signer)).collect())
    }
}

impl SignerLine {
    fn parse(line: &str) -> Result<Self, String> {
        let words = split_outside_quotes(line, char::is_whitespace);
        let key_at = |index: usize| PublicKey::from_openssh(&words.get(index..index + 2)?.join(" ")).ok();
        let (options, key) = match (key_at(1), key_at(2)) {
            (Some(key), _) => ("", key),
            (None, Some(key)) => (words[1], key),
            _ if key_at(0).is_some() => {
                return Err("a name, such as a mail address, must come before the key".into());
            }
            _ => {
                return Err(
                    "expected a name, any options, and a public key as it stands in a .pub file".into()
                );
            }
        };
        let mut entry = Self {
            principals: words[0].trim_matches('"').into(),
            key: key.key_data().clone(),
            is_authority: false,
            namespaces: None,
            valid_after: None,
            valid_before: None,
        };
        for option in split_outside_quotes(options, |c| c == ',') {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let quoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
            let is_repeated = match (name.to_ascii_lowercase().as_str(), quoted) {
                ("cert-authority", _) if value.is_empty() => std::mem::replace(&mut entry.is_authority, true),
                ("namespaces", Some(list)) => entry.namespaces.replace(list.into()).is_some(),
                ("valid-after", Some(time)) => entry.valid_after.replace(parse_time(time)?).is_some(),
                ("valid-before", Some(time)) => entry.valid_before.replace(parse_time(time)?).is_some(),
                _ => {
                    let known = r#"cert-authority, namespaces="…", valid-after="…" and valid-before="…""#;
                    return Err(format!(
                        "the only options are {known}, and names are joined by commas alone"
                    ));
                }
            };
            if is_repeated {
                return Err(format!("`{name}` is given twice"));
            }
        }
        Ok(entry)
    }

    fn covers(&self, signer: &KeyData) -> bool {
        match signer.certificate() {
            Some(certificate) => self.is_authority && self.key == *certificate.signature_key(),
            None => !self.is_authority && self.key == *signer,
        }
    }

    /// Keys are judged by the executor's clock. The time in a statement is only its signer's word.
    fn allows(&self, signer: &KeyData, now: DateTime<Utc>) -> Result<(), KeyError> {
        let who = self.principals.clone();
        if self.namespaces.as_ref().is_some_and(|list| !is_in_patterns(list, NAMESPACE)) {
            return Err(KeyError::Namespace { who });
        }
        if let Some(start) = self.valid_after.filter(|start| now < *start) {
            return Err(KeyError::NotYetValid { who, start });
        }
        if let Some(end) = self.valid_before.filter(|end| now > *end) {
            return Err(KeyError::Expired { who, end });
        }
        match signer.certificate() {
            Some(_) if self.names_of(signer).is_empty() => Err(KeyError::CertificateOfOthers { who }),
            Some(certificate) => self.vouches_for(certificate, now),
            None if self.names_of(signer).is_empty() => Err(KeyError::Nobody { who }),
            None => Ok(()),
        }
    }

    fn vouches_for(&self, certificate: &Certificate, now: DateTime<Utc>) -> Result<(), KeyError> {
        if certificate.cert_type() != CertType::User {
            return Err(KeyError::HostCertificate);
        }
        certificate
            .validate_at(now.timestamp().unsigned_abs(), [&self.key.fingerprint(HashAlg::Sha256)])
            .map_err(|_| KeyError::InvalidCertificate)
    }

    fn names_of(&self, signer: &KeyData) -> Vec<String> {
        match signer.certificate() {
            Some(certificate) => {
                let named = certificate.valid_principals().iter();
                named.filter(|name| is_in_patterns(&self.principals, name)).cloned().collect()
            }
            None => {
                let named =
                    self.principals.split(',').filter(|name| !name.is_empty() && !name.starts_with('!'));
                named.filter(|name| is_in_patterns(&self.principals, name)).map(str::to_owned).collect()
            }
        }
    }
}

fn split_outside_quotes(text: &str, is_separator: fn(char) -> bool) -> Vec<&str> {
    let mut is_quoted = false;
    let parts = text.split(|c| {
        is_quoted ^= c == '"';
        !is_quoted && is_separator(c)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// A pattern list of ssh_config(5): some pattern matches, and none that starts with `!` does.
fn is_in_patterns(list: &str, name: &str) -> bool {
    let matches = |pattern: &str| WildMatch::new(pattern).matches(name);
    let (denied, allowed): (Vec<_>, Vec<_>) = list.split(',').partition(|pattern| pattern.starts_with('!'));
    allowed.into_iter().any(matches) && !denied.iter().any(|pattern| matches(&pattern[1..]))
}

/// `YYYYMMDD[HHMM[SS]]`, in UTC if it ends in `Z` and otherwise in the system's zone.
fn parse_time(text: &str) -> Result<DateTime<Utc>, String> {
    let (digits, zone) = match text.strip_suffix(['Z', 'z']) {
        Some(digits) => (digits, TimeZone::UTC),
        None => (text, TimeZone::system()),
    };
    let read = || {
        if !matches!(digits.len(), 8 | 12 | 14) {
            return None;
        }
        let local = civil::DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok()?;
        DateTime::from_timestamp(zone.to_timestamp(local).ok()?.as_second(), 0)
    };
    read().ok_or_else(|| "expected a time such as 20270104 or 202701040800Z".into())
}

#[cfg(test)]
mod tests {
    use ssh_key::public::Ed25519PublicKey;

    use super::*;

    fn key(byte: u8) -> KeyData {
        KeyData::Ed25519(Ed25519PublicKey([byte; 32]))
    }

    /// `KEY` in the text stands for the public key `key(1)`.
    fn list(text: &str) -> Signers {
        Signers::parse("signers", &text.replace("KEY", &PublicKey::from(key(1)).to_openssh().unwrap()))
    }

    fn names(text: &str) -> Result<Vec<String>, String> {
        list(text)
            .names_of(&key(1), "2027-01-04T07:00:00Z".parse().unwrap())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_key_has_every_name_that_it_is_listed_under() {
        assert_eq!(names("# editors\n\nana,bo,!bo KEY a comment\ncy KEY").unwrap(), ["ana", "cy"]);
        let unlisted = list("ana KEY").names_of(&key(2), DateTime::UNIX_EPOCH);
        assert!(matches!(unlisted, Err(VerdictError::UnlistedKey { .. })));
    }

    #[test]
    fn each_option_is_enforced() {
        for (option, cause) in [
            (r#"namespaces="git""#, r#"may not sign in the namespace "handoff-verdict""#),
            (r#"valid-after="20270105Z""#, "is not valid until 2027-01-05T00:00:00Z"),
            (r#"valid-before="202701040659Z""#, "expired at 2027-01-04T06:59:00Z"),
        ] {
            assert_eq!(
                names(&format!("ana {option} KEY")),
                Err(format!(r#"by signers, the key of "ana" {cause}"#))
            );
        }
        assert!(names(r#"ana namespaces="git,handoff-*",valid-before="20270104070000Z" KEY"#).is_ok());
        assert!(names("ana cert-authority KEY").is_err(), "an authority's own key is no reviewer's");
    }

    #[test]
    fn one_line_that_allows_a_key_is_enough() {
        assert!(names("ana valid-before=\"20200101Z\" KEY\nana KEY").is_ok());
    }

    #[test]
    fn a_line_that_is_not_understood_allows_nobody() {
        for line in [
            "KEY",
            "ana",
            "ana no-touch-required KEY",
            r#"ana valid-after="2027" KEY"#,
            r#"ana namespaces="*",namespaces="*" KEY"#,
        ] {
            let faults = list(line).faults;
            assert!(faults.len() == 1 && faults[0].starts_with("signers, line 1: "), "{line}: {faults:?}");
            assert!(names(line).is_err(), "{line}");
        }
        assert_eq!(list("# nobody yet").faults, ["signers: it lists no key"]);
    }
}
