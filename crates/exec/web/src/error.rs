//! Why the server cannot start.

use std::{io, path::PathBuf};

use handoff_schemas::Code;

use crate::token::TOKEN_CHARS;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {address}")]
    Listen { address: String, source: io::Error },
    #[error("`review_url`")]
    ReviewUrl(#[source] url::ParseError),
    #[error("the system gave no random bytes: {0}")]
    NoRandomness(getrandom::Error),
    #[error("{}", path.display())]
    TokenFile { path: PathBuf, source: io::Error },
    #[error("{}: a token is {} to {} letters, digits, - and _", .0.display(), TOKEN_CHARS.start(), TOKEN_CHARS.end())]
    BadToken(PathBuf),
}

impl StartError {
    pub fn code(&self) -> Code {
        match self {
            Self::Listen { .. } | Self::TokenFile { .. } | Self::BadToken(_) => Code::Usage,
            Self::ReviewUrl(_) => Code::BadJob,
            Self::NoRandomness(_) => Code::Unavailable,
        }
    }

    pub fn hint(&self) -> &'static str {
        match self {
            Self::Listen { .. } => "give a free address, such as --listen 127.0.0.1:8081; port 0 picks one",
            Self::ReviewUrl(_) => "give the whole address, with https://",
            Self::NoRandomness(_) => "use --token-file",
            Self::TokenFile { .. } | Self::BadToken(_) => {
                "name a file that does not exist yet, in a folder that does, and a token is made for it"
            }
        }
    }
}
