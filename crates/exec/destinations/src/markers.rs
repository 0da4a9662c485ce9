//! Puts an effect's key where a later search can find it.

use crate::Delivery;

const SLUG_WORDS_BYTES_MAX: usize = 60;

/// The title's words, then enough of the key to make the name this effect's own.
pub(crate) fn slug(delivery: &Delivery) -> String {
    let mut words = slug::slugify(delivery.title.as_deref().unwrap_or(&delivery.step));
    words.truncate(SLUG_WORDS_BYTES_MAX);
    format!("{}-{}", words.trim_end_matches('-'), delivery.key.short()).trim_start_matches('-').to_owned()
}

/// A comment to search by, which no reader of rendered Markdown sees.
pub(crate) fn comment(delivery: &Delivery) -> String {
    format!("<!-- handoff {} -->", delivery.key)
}

pub(crate) fn with_comment(delivery: &Delivery, markdown: &str) -> String {
    format!("{}\n\n{}", markdown.trim_end(), comment(delivery))
}
