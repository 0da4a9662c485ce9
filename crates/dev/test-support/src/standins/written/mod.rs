//! Receivers that need nothing installed but git. Each keeps the quirks that its destination must cope with.

mod chat;
mod forem;
mod git;
mod github;
mod local;
mod mail;
mod mastodon;
mod requests;

pub use chat::{discord, slack, telegram};
pub use forem::forem;
pub use git::{git, git_edit};
pub use github::github;
pub(crate) use github::service_profile as github_profile;
pub use local::{Repeats, command, directory, http, webhook};
pub use mail::email;
pub use mastodon::mastodon;

const TOKEN: &str = "stand-in-token-0123456789";
