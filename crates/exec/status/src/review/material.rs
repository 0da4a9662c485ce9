//! What a run's sealed files hold: its texts, what the model was shown, and what it was asked.

use std::collections::BTreeSet;

use handoff_schemas::{
    Name,
    data::{Excerpt, Preview, previews},
    job::TextLimits,
    json,
    patch::{self, FilePatch},
    plan::{
        ArtifactKind, PlannedArtifact, PlannedInput, TRANSCRIPT_FILE, artifact_file, input_file, patch_file,
    },
    text::{self, shorten},
    transcript::Call,
};
use handoff_store::SealedRun;
use serde::Serialize;
use url::Url;

use super::{Block, EXCERPT_CHARS_MAX, ReviewTarget, Table, blocks, counted, items::RunItems};

const OPENING_CHARS_MAX: usize = 80;

#[derive(Debug, Serialize)]
pub struct Text {
    pub file: String,
    pub kind: ArtifactKind,
    pub title: Option<String>,
    pub language: Option<String>,
    pub tags: Vec<String>,
    /// Such as `214 words (80 to 600)`.
    pub measures: Vec<String>,
    /// All of it.
    pub body: String,
    /// Empty unless the text has `sources`.
    pub blocks: Vec<Block>,
    /// Its item's place in `items`.
    pub item: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct ShownInput {
    pub name: Name,
    pub file: Option<String>,
    /// Its size, and what of it the model did not see.
    pub notes: Vec<String>,
    /// Each feed or page of it that could not be read, and why.
    pub left_out: Vec<String>,
    pub excerpt: String,
}

/// A data artifact, which is too long to read whole.
#[derive(Debug, Serialize)]
pub struct Data {
    pub name: Name,
    pub made_by: String,
    pub notes: Vec<String>,
    pub rows: Sample,
    pub issues: Sample,
}

#[derive(Debug, Serialize)]
pub struct Sample {
    pub file: String,
    pub count: u64,
    /// Such as `3 rows`.
    pub size: String,
    /// The file's first lines. None when it holds no record.
    pub lines: Vec<String>,
    #[serde(skip)]
    pub table: Option<Table>,
}

impl Data {
    pub fn samples(&self) -> [&Sample; 2] {
        [&self.rows, &self.issues]
    }
}

/// An article's title, or else how the first message opens, or else the job's name.
pub(super) fn title(run: &SealedRun) -> String {
    let content = &run.plan().decision.content;
    let opening = |name| {
        let body = excerpt(run, &artifact_file(name));
        body.trim().lines().next().map(|line| shorten(line, OPENING_CHARS_MAX))
    };
    let title = content
        .iter()
        .filter(|(name, _)| name.item().is_none())
        .find_map(|(_, content)| content.title.clone());
    title
        .or_else(|| content.keys().filter(|name| name.item().is_none()).find_map(opening))
        .unwrap_or_else(|| run.plan().job.to_string())
}

pub(super) fn data(run: &SealedRun) -> Vec<Data> {
    let sample = |Excerpt { file, count, lines }: Excerpt, noun| Sample {
        table: run.files().get(&file).and_then(|bytes| Table::of(&file, bytes)),
        file,
        count,
        size: counted(count, noun),
        lines: if count == 0 { Vec::new() } else { lines },
    };
    let shown = |Preview { name, made_by, rows, issues, notes }| Data {
        name,
        made_by,
        notes,
        rows: sample(rows, "row"),
        issues: sample(issues, "issue"),
    };
    previews(run.plan(), run.files()).into_iter().map(shown).collect()
}

pub(super) fn texts(target: &ReviewTarget<'_>, items: &RunItems) -> Vec<Text> {
    let run = target.run();
    let plan = run.plan();
    let text = |artifact @ PlannedArtifact { name, kind, .. }: &PlannedArtifact| {
        if *kind == ArtifactKind::Edit {
            return patch(run, name);
        }
        // The file is found as a delivery finds it, not by the name that the plan gives.
        let content = plan.decision.content.get(name)?;
        let file = artifact_file(name);
        let body = String::from_utf8_lossy(run.files().get(&file)?).into_owned();
        // Sources that do not fit their text are among the flags.
        let sources = target.sources().ok().and_then(|all| all.get(name));
        Some(Text {
            file,
            kind: *kind,
            title: content.title.clone(),
            language: content.language.as_ref().map(ToString::to_string),
            tags: content.tags.clone(),
            measures: measures(artifact, &body, plan.constraints.artifacts.get(name.artifact())),
            item: items.of_text.get(name).copied(),
            blocks: sources.map(|sources| blocks::of(&body, sources)).unwrap_or_default(),
            body,
        })
    };
    plan.artifacts.iter().filter_map(text).collect()
}

fn patch(run: &SealedRun, name: &Name) -> Option<Text> {
    let file = patch_file(name);
    let body = String::from_utf8_lossy(run.files().get(&file)?).into_owned();
    // One that cannot be read is shown all the same, and the run's error says what is wrong.
    let changes = patch::parse(&body).unwrap_or_default();
    let measure = |file: &FilePatch<'_>| {
        format!("{} +{} -{}", file.path, file.lines_with('+').count(), file.lines_with('-').count())
    };
    let measures = changes.iter().map(measure).collect();
    let (title, language, tags, blocks, item) = Default::default();
    Some(Text { file, kind: ArtifactKind::Edit, title, language, tags, measures, body, blocks, item })
}

fn measures(artifact: &PlannedArtifact, body: &str, limits: Option<&TextLimits>) -> Vec<String> {
    let (words, links) = artifact.measure(body);
    let bounds = limits.map(|limits| limits.words).filter(|words| words.min.or(words.max).is_some());
    let mut measures =
        vec![counted(words as u64, "word") + &bounds.map(|it| format!(" ({it})")).unwrap_or_default()];
    let host = |link: &String| Url::parse(link).ok().and_then(|url| Some(url.host_str()?.to_owned()));
    let hosts: BTreeSet<_> =
        links.iter().map(|link| host(link).unwrap_or_else(|| text::quote(link))).collect();
    if !hosts.is_empty() {
        measures.push(format!(
            "{} ({})",
            counted(links.len() as u64, "link"),
            Vec::from_iter(hosts).join(", ")
        ));
    }
    measures
}

pub(super) fn inputs(run: &SealedRun) -> Vec<ShownInput> {
    let shown = |input: &PlannedInput| {
        let found = run.files().get_key_value(&input_file(&input.name));
        let notes = [
            found.map(|(_, bytes)| format!("{} bytes", bytes.len())),
            input.missing.as_ref().map(|cause| format!("could not be read: {cause}")),
            input.cut_at_bytes.map(|_| "cut short".into()),
            input.items_left_out.map(|count| format!("{count} items left out")),
            (!input.missing_feeds.is_empty())
                .then(|| format!("without {}", text::list(&input.missing_feeds))),
        ];

        ShownInput {
            name: input.name.clone(),
            file: found.map(|(file, _)| file.clone()),
            notes: notes.into_iter().flatten().collect(),
            left_out: input.missing_feeds.clone(),
            excerpt: excerpt(run, &input_file(&input.name)),
        }
    };
    run.plan().inputs.iter().map(shown).collect()
}

pub(super) fn excerpt(run: &SealedRun, file: &str) -> String {
    let bytes = run.files().get(file).map_or(&[][..], Vec::as_slice);
    shorten(&String::from_utf8_lossy(bytes), EXCERPT_CHARS_MAX)
}

pub(super) fn transcript(run: &SealedRun) -> Vec<Call> {
    calls(run.files().get(TRANSCRIPT_FILE).map_or(&[], Vec::as_slice))
}

pub(super) fn calls(transcript: &[u8]) -> Vec<Call> {
    let lines = transcript.split(|&byte| byte == b'\n');
    let mut calls: Vec<Call> = lines.filter_map(|line| json::read(line).ok()).collect();
    for call in &mut calls {
        for said in call.prompt.iter_mut().map(|message| &mut message.content).chain(&mut call.reply) {
            *said = shorten(said, EXCERPT_CHARS_MAX);
        }
    }
    calls
}
