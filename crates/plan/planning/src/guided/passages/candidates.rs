//! The passages that a small model picks from, and what can be told of each without asking it.

use std::collections::HashSet;

use handoff_schemas::{check::count_words, sources::Passage};

use super::kinds::Rank;
use crate::context::PlanContext;

const PASSAGES_PER_INPUT_MAX: usize = 500;
/// Fewer say nothing, as in `Update README` or `v2.1`.
const WORDS_MIN: usize = 3;
const HOUSEKEEPING_LABELS: [&str; 16] = [
    "build",
    "changelog",
    "chore",
    "ci",
    "deps",
    "doc",
    "docs",
    "lint",
    "refactor",
    "release",
    "revert",
    "style",
    "test",
    "tests",
    "wip",
    "readme",
];

pub(super) struct Candidate<'a> {
    pub passage: Passage<'a>,
    pub wording: String,
    /// `None` if the model must be asked.
    pub rank: Option<Rank>,
}

/// The inputs take turns, so that a long one does not crowd out the rest. Nothing is there twice, or was reverted.
pub(super) fn all(context: PlanContext<'_>) -> Vec<Candidate<'_>> {
    let of_input = |name| context.passages.in_input(name).take(PASSAGES_PER_INPUT_MAX).enumerate();
    let mut passages: Vec<_> = context.inputs.texts.keys().flat_map(|name| of_input(name)).collect();
    passages.sort_by_key(|(index, _)| *index);
    let mut all: Vec<_> = (passages.into_iter())
        .map(|(_, passage)| {
            let wording = passage.wording();
            Candidate { passage, rank: rank_by_rule(&wording), wording }
        })
        .collect();
    let mut excluded: HashSet<_> =
        all.iter().filter_map(|candidate| reverted(&candidate.wording)).map(gist).collect();
    all.retain(|candidate| excluded.insert(gist(&candidate.wording)));
    all
}

/// The label of `fix(parser): …` or `server: …`, and the rest.
pub(super) fn split_label(line: &str) -> (&str, &str) {
    line.split_once(": ").filter(|(label, _)| !label.contains(' ')).unwrap_or(("", line))
}

/// Without the `(#123)` that a forge adds.
pub(super) fn without_references(mut line: &str) -> &str {
    while let Some((rest, last)) = line.rsplit_once(" (")
        && last.contains('#')
        && last.ends_with(')')
    {
        line = rest;
    }
    line
}

/// What a commit's author has said of it is surer than a small model's guess.
fn rank_by_rule(line: &str) -> Option<Rank> {
    let line = without_references(line).to_lowercase();
    let (label, said) = split_label(&line);
    let mut labels = label.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = said.split(' ').collect();
    let is_a_version = |word: &&str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let is_routine = match words.as_slice() {
        ["bump" | "bumps" | "bumped" | "revert" | "wip" | "fixup!" | "squash!", ..]
        | ["merge", "branch" | "pull" | "remote-tracking" | "tag", ..] => true,
        ["update" | "upgrade", rest @ ..] => {
            said.contains("dependenc") || rest.last().is_some_and(is_a_version)
        }
        _ => words.iter().any(|word| matches!(*word, "typo" | "typos")),
    };
    if is_routine
        || count_words(said) < WORDS_MIN
        || labels.clone().any(|label| HOUSEKEEPING_LABELS.contains(&label))
    {
        return Some(Rank::Housekeeping);
    }
    match labels.next() {
        Some("feat" | "feature" | "perf") => Some(Rank::New),
        Some("fix" | "bugfix") => Some(Rank::Fix),
        _ => None,
    }
}

/// The subject that git's `Revert "…"` names, or a `revert:` label.
fn reverted(line: &str) -> Option<&str> {
    let rest = line.get(..6).filter(|start| start.eq_ignore_ascii_case("revert")).map(|_| &line[6..])?;
    Some(without_references(rest).trim_start_matches([':', ' ']).trim_matches('"'))
}

fn gist(line: &str) -> String {
    without_references(line).trim_end_matches('.').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_or_a_routine_subject_is_ranked_without_the_model() {
        let housekeeping = [
            "Bump",
            "Bump serde from 1.0.1 to 1.0.2",
            "release: 0.12.1",
            "fix(deps): update the parser's crates",
            "Update left-pad to v3 (#12)",
            "Fix a typo in the guide",
            "Merge branch 'main' into search",
            "engine: version bump (#41)",
        ];
        for line in housekeeping {
            assert_eq!(rank_by_rule(line), Some(Rank::Housekeeping), "{line}");
        }
        assert_eq!(rank_by_rule("feat(api)!: add session budgets"), Some(Rank::New));
        assert_eq!(rank_by_rule("fix: keep the filters on reload (#7)"), Some(Rank::Fix));
        for line in [
            "Merge duplicate contacts on import",
            "Update the invoice when a line is removed",
            "検索を速くする",
        ] {
            assert_eq!(rank_by_rule(line), None, "{line}");
        }
    }

    #[test]
    fn a_revert_names_the_subject_that_it_undoes() {
        let undone = gist("Add a dark theme (#12)");
        for line in [
            r#"Revert "Add a dark theme (#12)" (#14)"#,
            r#"Revert "Add a dark theme""#,
            "revert: add a dark theme",
        ] {
            assert_eq!(reverted(line).map(gist).as_ref(), Some(&undone), "{line}");
        }
    }
}
