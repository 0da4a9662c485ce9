//! The secret that opens the pages.

use std::{
    fs::OpenOptions,
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use handoff_schemas::{Code, Digest, Problem, text};

const CHARS: std::ops::RangeInclusive<usize> = 20..=256;

#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn fresh() -> Result<Self, Problem> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(|error| {
            Problem::new(
                Code::Unavailable,
                format!("the system gave no random bytes: {error}"),
                "use --token-file",
            )
        })?;
        Ok(Self(URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// The token in a file, which is made, for its owner alone, if it is absent.
    pub fn kept_in(path: &Path) -> Result<Self, Problem> {
        let fresh = Self::fresh()?;
        let read = || match handoff_home::read_file(path, 4 * CHARS.end()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
                writeln!(file, "{}", fresh.0).and_then(|()| file.sync_all()).map(|()| fresh.0)
            }
            read => text::decode(&read?).map_err(io::Error::other),
        };
        let refuse = |cause: String| {
            let hint =
                "name a file that does not exist yet, in a folder that does, and a token is made for it";
            Problem::new(Code::Usage, format!("{}: {cause}", path.display()), hint)
        };
        let token = read().map_err(|error| refuse(error.to_string()))?.trim().to_owned();
        // These need no escape in an address or a cookie.
        let is_plain = token.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain || !CHARS.contains(&token.len()) {
            return Err(refuse(format!(
                "a token is {} to {} letters, digits, - and _",
                CHARS.start(),
                CHARS.end()
            )));
        }
        Ok(Self(token))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares hashes, so that the time taken says nothing of the token.
    pub(crate) fn is(&self, offered: &str) -> bool {
        Digest::of(offered.trim()) == Digest::of(&self.0)
    }

    /// Cookies ignore ports, so two servers on one host need two names.
    pub(crate) fn cookie_name(&self) -> String {
        format!("handoff-{}", Digest::of(format!("cookie {}", self.0)).short())
    }
}
