//! Puts an effect's key where a later search can find it.

use crate::Delivery;

/// A comment to search by, which no reader of rendered Markdown sees.
pub(crate) fn comment(delivery: &Delivery) -> String {
    format!("<!-- handoff {} -->", delivery.key)
}

pub(crate) fn with_comment(delivery: &Delivery, markdown: &str) -> String {
    format!("{}\n\n{}", markdown.trim_end(), comment(delivery))
}
