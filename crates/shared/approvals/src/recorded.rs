//! Whose approval a run was sent on. Its result says so, and that outlasts the keys and the job of the day.

use handoff_schemas::{result::Scope, text};

use crate::{Counted, Ignored, Tally, Verdict};

const OPENING: &str = "an approval of this seal by ";

impl Counted {
    fn as_a_check(&self) -> String {
        format!("{OPENING}{} ({})", text::quote(&self.by), self.proof())
    }

    /// Undoes [`Self::as_a_check`].
    fn of_check(check: &str) -> Option<Self> {
        let (by, proof) =
            check.strip_prefix(OPENING)?.strip_prefix('"')?.strip_suffix(')')?.rsplit_once("\" (")?;
        let key = proof.strip_prefix("signed with ").and_then(|rest| rest.split([',', ';']).next());
        Some(Self {
            file: String::new(),
            verdict: Verdict::Approve,
            by: by.replace("\\\"", "\""),
            key: key.map(str::to_owned),
            is_proven: key.is_some() && !proof.contains(','),
            is_repeat: proof.contains(';'),
            at: None,
            reason: None,
        })
    }
}

impl Tally {
    /// Puts each approval among a result's checks.
    pub fn add_to(&self, scope: &mut Scope) {
        for approval in self.counted.iter().filter(|counted| counted.verdict == Verdict::Approve) {
            scope.checked.push(approval.as_a_check());
            if !approval.is_proven {
                scope.not_checked.push(format!("that it was {} who approved", text::quote(&approval.by)));
            }
        }
    }

    /// With the approvals that a result records, in place of those that count today. `unjudged` is the same
    /// folder's tally with no list of keys, which still has the files and their times.
    #[must_use]
    pub fn as_recorded(mut self, checks: &Scope, unjudged: Self) -> Self {
        let mut recorded: Vec<_> =
            checks.checked.iter().filter_map(|check| Counted::of_check(check)).collect();
        if recorded.is_empty() {
            return self;
        }
        let is_approval = |counted: &mut Counted| counted.verdict == Verdict::Approve;
        let today: Vec<_> = self.counted.extract_if(.., is_approval).collect();
        let mut files: Vec<_> =
            today.iter().chain(&unjudged.counted).filter(|it| it.verdict == Verdict::Approve).collect();
        for approval in &mut recorded {
            let is_its = |file: &&Counted| {
                file.key == approval.key && (file.key.is_some() || file.as_a_check() == approval.as_a_check())
            };
            if let Some(Counted { file, at, .. }) = files.iter().copied().find(is_its) {
                (approval.file, approval.at) = (file.clone(), *at);
                files.retain(|other| other.file != *file);
            }
        }
        let why = "the run was not sent on its word";
        self.ignored.extend(today.into_iter().map(|counted| Ignored { file: counted.file, why: why.into() }));
        self.ignored.retain(|ignored| recorded.iter().all(|approval| approval.file != ignored.file));
        self.approvals = recorded.iter().filter(|approval| !approval.is_repeat).count() as u32;
        self.approvals_needed = self.approvals_needed.min(self.approvals);
        self.counted.splice(..0, recorded);
        Self { faults: Vec::new(), ..self }
    }
}
