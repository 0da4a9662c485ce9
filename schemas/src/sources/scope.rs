//! What a result says was proved of a text's sources, and what was not.

use super::{FlagKind, SourcedText, SourcesFile};
use crate::{job::Sources, result::Scope, text::quote};

const FLAGS_LISTED_MAX: usize = 20;

impl SourcedText<'_> {
    pub(crate) fn add_to_scope(&self, sources: &SourcesFile, scope: &mut Scope) {
        let file = &sources.file;
        let is_quoted = self.rules.sources == Sources::Quoted;
        let blocks = sources.blocks.len();
        let is_the_judges = |kind| matches!(kind, FlagKind::Judge | FlagKind::NoVerdict);
        let has_failed = sources.flags.iter().any(|flag| !is_the_judges(flag.kind));
        let except = match (has_failed, sources.has_hand_edits()) {
            (true, true) => ", except where flagged or changed by hand",
            (true, false) => ", except where flagged",
            (false, true) => ", except where changed by hand",
            (false, false) => "",
        };
        let title = match (&self.content.title, &self.rules.title) {
            (None, _) => "",
            (Some(_), Some(_)) => "; the title is the job's",
            (Some(_), None) if is_quoted => "; the title is a passage",
            (Some(_), None) => "; the title is a passage, or its literals are in a cited one",
        };
        scope.checked.push(if is_quoted {
            format!("{file}: quotation{except}: each block ({blocks}) is passages of the inputs, word for word{title}")
        } else {
            format!("{file}: literals{except}: each block ({blocks}) cites passages, and its literals are in them{title}")
        });

        let mut not_checked = |what: String| scope.not_checked.push(format!("{file}: {what}"));
        let edited = sources.blocks.iter().filter_map(|block| Some((block.line, block.edited_by.as_ref()?)));
        for (line, editor) in edited.take(FLAGS_LISTED_MAX) {
            not_checked(format!("line {line}, which {} changed by hand", quote(editor)));
        }
        for flag in sources.flags.iter().take(FLAGS_LISTED_MAX) {
            not_checked(format!("flagged: {flag}"));
        }
        if sources.flags.len() > FLAGS_LISTED_MAX {
            not_checked(format!("flagged: {} more", sources.flags.len() - FLAGS_LISTED_MAX));
        }
        if let Some(judge) = &self.plan.judge {
            let passed =
                sources.blocks.iter().flat_map(|block| &block.judge).filter(|it| it.supported == Some(true));
            not_checked(format!(
                "the verdicts of the judge, {judge}, which passed {} of {blocks} blocks when the run was planned. \
                 They are sealed and cannot be repeated, and it saw no title or heading",
                passed.count()
            ));
        } else if !is_quoted {
            not_checked("what it says apart from its literals, since no judge read it".into());
        }
        if self.limits.tags.allowed.is_none() && !self.content.tags.is_empty() && !is_quoted {
            not_checked("its tags, apart from their literals".into());
        }
        not_checked(
            "whether the inputs are true, and whether the choice and placing of passages is fair".into(),
        );
    }
}
