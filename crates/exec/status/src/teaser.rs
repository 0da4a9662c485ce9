//! How a waiting run is put to a reviewer who has only a notification to go by.

use chrono::{DateTime, Utc};
use handoff_schemas::{
    check::visible_blocks,
    job::Zone,
    text::{on_one_line, shorten},
};

use crate::{RunContext, error::messages::without_links};

const BLOCKS_MAX: usize = 3;
const OPENING_CHARS_MAX: usize = 300;

#[derive(Clone, Debug)]
pub struct Teaser {
    pub title: Option<String>,
    /// The first lines of its first text, with no markup and no link. Empty if it has no text.
    pub opening: String,
    pub zone: Zone,
    pub expires_at: DateTime<Utc>,
}

impl Teaser {
    pub(crate) fn of(context: &RunContext<'_>) -> Self {
        let plan = context.plan();
        let first = context.checked.iter().find_map(|checked| checked.bodies.first());
        let opening = first.map(|(name, body)| {
            let start = shorten(&body[plan.frame(name).inside(body)], OPENING_CHARS_MAX * 10);
            let blocks = visible_blocks(&start)
                .map(|block| without_links(&on_one_line(&block)))
                .filter(|block| !block.is_empty());
            shorten(&blocks.take(BLOCKS_MAX).collect::<Vec<_>>().join("\n"), OPENING_CHARS_MAX)
        });
        Self {
            title: first.and_then(|(name, _)| plan.decision.content.get(name)?.title.clone()),
            opening: opening.unwrap_or_default(),
            zone: context.job.zone.clone(),
            expires_at: plan.expiry_under(&context.job),
        }
    }
}
