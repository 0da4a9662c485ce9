//! OpenSSH's `allowed_signers` file, as ssh-keygen(1) describes it.
//!
//! A line with an option that is not enforced here allows nobody.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_schemas::text;
use jiff::{civil, tz::TimeZone};
use ssh_key::{Certificate, HashAlg, PublicKey, certificate::CertType, public::KeyData};
use wildmatch::WildMatch;

use crate::{NAMESPACE, signature::fingerprint};

const FILE_BYTES_MAX: usize = 4 << 20;

pub(crate) struct Signers {
    /// The file, as the job names it.
    pub name: String,
    entries: Vec<Entry>,
    /// Each line that allows nobody, and why. None is quoted: the wrong file may hold a secret.
    pub faults: Vec<String>,
}

struct Entry {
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
        let (mut entries, mut faults) = (Vec::new(), Vec::new());
        let lines = text.lines().map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            match Entry::parse(line) {
                Ok(entry) => entries.push(entry),
                Err(cause) => faults.push(format!("{name}, line {number}: {cause}")),
            }
        }
        if entries.is_empty() && faults.is_empty() {
            faults.push(format!("{name}: it lists no key"));
        }
        Self { name: name.into(), entries, faults }
    }

    /// Every name under which this key is listed, if some line allows it now. The error says why none does.
    pub fn names_of(&self, signer: &KeyData, now: DateTime<Utc>) -> Result<Vec<String>, String> {
        let listed: Vec<_> = self.entries.iter().filter(|entry| entry.covers(signer)).collect();
        let refusals: Vec<_> = listed.iter().filter_map(|entry| entry.allows(signer, now).err()).collect();
        match refusals.first() {
            None if listed.is_empty() => {
                Err(format!("its key, {}, is not in {}", fingerprint(signer), self.name))
            }
            Some(cause) if refusals.len() == listed.len() => Err(format!("by {}, {cause}", self.name)),
            _ => Ok(listed.iter().flat_map(|entry| entry.names_of(signer)).collect()),
        }
    }
}

impl Entry {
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
    fn allows(&self, signer: &KeyData, now: DateTime<Utc>) -> Result<(), String> {
        let who = text::quote(&self.principals);
        if self.namespaces.as_ref().is_some_and(|list| !is_in_patterns(list, NAMESPACE)) {
            return Err(format!("the key of {who} may not sign in the namespace \"{NAMESPACE}\""));
        }
        if let Some(start) = self.valid_after.filter(|start| now < *start) {
            return Err(format!("the key of {who} is not valid until {}", text::time(start)));
        }
        if let Some(end) = self.valid_before.filter(|end| now > *end) {
            return Err(format!("the key of {who} expired at {}", text::time(end)));
        }
        match signer.certificate() {
            Some(_) if self.names_of(signer).is_empty() => {
                Err(format!("its certificate names none of {who}"))
            }
            Some(certificate) => self.vouches_for(certificate, now),
            None if self.names_of(signer).is_empty() => Err(format!("{who} names nobody")),
            None => Ok(()),
        }
    }

    fn vouches_for(&self, certificate: &Certificate, now: DateTime<Utc>) -> Result<(), String> {
        if certificate.cert_type() != CertType::User {
            return Err("its certificate is a host's, not a person's".into());
        }
        certificate
            .validate_at(now.timestamp().unsigned_abs(), [&self.key.fingerprint(HashAlg::Sha256)])
            .map_err(|_| "its certificate has expired, is not yet valid, or is forged".into())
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
    let time = matches!(digits.len(), 8 | 12 | 14).then(|| {
        let local = civil::DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok()?;
        DateTime::from_timestamp(zone.to_timestamp(local).ok()?.as_second(), 0)
    });
    time.flatten().ok_or_else(|| "expected a time such as 20270104 or 202701040800Z".into())
}
