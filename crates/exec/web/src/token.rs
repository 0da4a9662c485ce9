//! The secret that opens the pages.

use std::{
    fs::OpenOptions,
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use handoff_schemas::{Digest, text};

use crate::StartError;

pub(crate) const TOKEN_CHARS: std::ops::RangeInclusive<usize> = 20..=256;

#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn generate() -> Result<Self, StartError> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(StartError::NoRandomness)?;
        Ok(Self(URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// The token in a file, which is made, for its owner alone, if it is absent.
    pub fn load_or_create(path: &Path) -> Result<Self, StartError> {
        let file_error = |source| StartError::TokenFile { path: path.into(), source };
        let bytes = match handoff_home::read_file(path, 4 * TOKEN_CHARS.end()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let token = Self::generate()?;
                token.save_new(path).map_err(file_error)?;
                return Ok(token);
            }
            read => read.map_err(file_error)?,
        };
        let text = text::decode(&bytes).map_err(|error| file_error(io::Error::other(error.to_string())))?;
        let token = text.trim();
        // These need no escape in an address or a cookie.
        let is_plain = token.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain || !TOKEN_CHARS.contains(&token.len()) {
            return Err(StartError::BadToken(path.into()));
        }
        Ok(Self(token.to_owned()))
    }

    fn save_new(&self, path: &Path) -> io::Result<()> {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        writeln!(file, "{}", self.0)?;
        file.sync_all()
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares hashes, so that the time taken says nothing of the token.
    pub(crate) fn is(&self, offered: &str) -> bool {
        Digest::of(offered.trim()) == Digest::of(&self.0)
    }
}
