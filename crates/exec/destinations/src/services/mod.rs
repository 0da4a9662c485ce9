//! The destinations that speak HTTP, one to a file.

mod bluesky;
mod discord;
mod forem;
mod github;
mod http;
mod mastodon;
mod ntfy;
mod slack;
mod telegram;
mod webhook;
mod wordpress;
