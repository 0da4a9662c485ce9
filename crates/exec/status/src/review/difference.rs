//! How a repair differs from the run that it replaces.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Digest, RunId,
    job::Artifact,
    plan::{PlannedArtifact, artifact_file},
};
use handoff_store::SealedRun;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::{effects, target::ReviewTarget};

const CONTEXT_LINES: usize = 2;
/// After this, a difference is still right, but may not be the shortest.
const SEARCH_TIME_MAX: Duration = Duration::from_millis(500);

#[derive(Debug, Serialize)]
pub struct Difference {
    pub run: RunId,
    /// Who rejected it, and why.
    pub rejection: Option<String>,
    /// Null when its folder is gone, or is no longer as it was sealed.
    pub changes: Option<Vec<Change>>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    /// `plan`, or an artifact's file.
    pub of: String,
    pub lines: Vec<ChangedLine>,
}

#[derive(Debug, Serialize)]
pub struct ChangedLine {
    pub mark: Mark,
    /// The line in pieces, each with whether it is among the words that changed.
    pub pieces: Vec<(bool, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Same,
    Removed,
    Added,
    /// Lines that are the same, and are left out.
    Gap,
}

impl Mark {
    pub fn sign(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Removed => '-',
            Self::Added => '+',
            Self::Gap => '…',
        }
    }
}

pub(super) fn from_earlier(target: &ReviewTarget<'_>, state: &SlotState) -> Option<Difference> {
    let run = target.run();
    let id = target.run().plan().supersedes?;
    let earlier = target.relative(id).and_then(|folder| SealedRun::open(target.world.disk(), &folder).ok());
    let earlier = earlier.filter(|earlier| (&earlier.plan().job, earlier.id().run) == (&run.plan().job, id));
    let refusal = earlier.as_ref().and_then(|earlier| state.refusal(earlier.id()));
    let rejection =
        refusal.filter(|problem| problem.code == Code::Rejected).map(|problem| problem.message.clone());
    Some(Difference { run: id, rejection, changes: earlier.map(|earlier| changes(&earlier, run)) })
}

fn changes(earlier: &SealedRun, run: &SealedRun) -> Vec<Change> {
    let file_of = |artifact: &PlannedArtifact| artifact.file.clone();
    let files: BTreeSet<_> =
        [earlier, run].iter().flat_map(|run| &run.plan().artifacts).map(file_of).collect();
    let of_files = files.into_iter().map(|file| (contents(earlier, &file), contents(run, &file), file));
    let pairs = [(outline(earlier), outline(run), "plan".to_owned())].into_iter().chain(of_files);
    pairs
        .filter(|(old, new, _)| old != new)
        .map(|(old, new, of)| Change { of, lines: lines(&old, &new) })
        .collect()
}

/// What the plan sends and where, a fact to a line.
fn outline(run: &SealedRun) -> String {
    let plan = run.plan();
    let mut lines = Vec::new();
    for (name, content) in &plan.decision.content {
        let file = artifact_file(name);
        lines.extend(content.title.as_ref().map(|title| format!("title of {file}: {title}")));
        lines.extend(
            (!content.tags.is_empty()).then(|| format!("tags of {file}: {}", content.tags.join(", "))),
        );
    }
    for (effect, expected) in plan.effects() {
        let action = effects::describe_action(plan, effect, plan.constraints.destinations.get(&effect.to));
        lines.push(format!("{}: {action}", expected.step));
        lines.extend(effects::notes(plan, effect).iter().map(|note| format!("  {note}")));
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn contents(run: &SealedRun, file: &str) -> String {
    match run.files().get(file).map_or(&[][..], Vec::as_slice) {
        bytes if bytes.len() > Artifact::BYTES_MAX => {
            format!("{} bytes, with SHA-256 {}\n", bytes.len(), Digest::of(bytes).short())
        }
        bytes => String::from_utf8_lossy(bytes).into_owned(),
    }
}

fn lines(old: &str, new: &str) -> Vec<ChangedLine> {
    let diff = TextDiff::configure().timeout(SEARCH_TIME_MAX).diff_lines(old, new);
    let deadline = Some(Instant::now() + SEARCH_TIME_MAX);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        lines.extend((!lines.is_empty()).then(|| ChangedLine { mark: Mark::Gap, pieces: Vec::new() }));
        for change in group.iter().flat_map(|op| diff.iter_inline_changes_deadline(op, deadline)) {
            let mark = match change.tag() {
                ChangeTag::Equal => Mark::Same,
                ChangeTag::Delete => Mark::Removed,
                ChangeTag::Insert => Mark::Added,
            };
            let pieces = change.iter_strings_lossy();
            let pieces =
                pieces.map(|(is_changed, piece)| (is_changed, piece.trim_end_matches(['\r', '\n']).into()));
            lines.push(ChangedLine { mark, pieces: pieces.collect() });
        }
    }
    lines
}
