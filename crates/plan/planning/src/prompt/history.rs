//! A job's `history`, as its model is shown it.

use handoff_schemas::json;
use handoff_store::Summary;
use serde_json::json;

use super::fenced;
use crate::context::PlanContext;

const TITLES_MAX: usize = 30;

pub(super) fn sections(context: PlanContext<'_>) -> impl Iterator<Item = String> {
    let section = move |(is_rejected, heading): (bool, &str)| {
        let runs = context.memory.history.iter().filter(|summary| summary.is_rejected() == is_rejected);
        let lines: String = runs.map(line).collect();
        // A reviewer may have pasted anything into a reason.
        (!lines.is_empty()).then(|| format!("{heading}\n{}", fenced(&context.home.secrets.redact(&lines))))
    };
    [
        (false, "Already published, so not to be repeated:"),
        (true, "Refused by reviewers, so not to be proposed again in the same way:"),
    ]
    .into_iter()
    .filter_map(section)
}

fn line(summary: &Summary) -> String {
    let titles: Vec<_> = summary.titles.iter().take(TITLES_MAX).collect();
    let mut line =
        json!({ "for": summary.run.slot.to_rfc3339(), "titles": titles, "reason": summary.reason });
    for (key, value) in json::to_value(&summary.recollection).as_object().into_iter().flatten() {
        line[key] = value.clone();
    }
    json::line(&line)
}
