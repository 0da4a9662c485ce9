//! The executor's longer answers, for people.

use handoff_cli::{Terminal, print, print_json, tell};
use handoff_schemas::{Status, text};
use handoff_status::{DryRun, Listed, Preview, RunState, Verified};

pub fn dry_run(terminal: &Terminal, dry_run: &DryRun) -> Status {
    for Preview { step, to, envelope } in &dry_run.would_send {
        tell(&format!("+ {step} would {} (destination `{to}`)", envelope.action));
        envelope.fields.iter().for_each(|field| tell(&format!("    {field}")));
        envelope.payload.lines().for_each(|line| tell(format!("  | {line}").trim_end()));
    }
    match &dry_run.line.error {
        Some(problem) => drop(terminal.explain(problem)),
        None => tracing::info!("This was a dry run: nothing was sent or written."),
    }
    print_json(dry_run);
    dry_run.line.status
}

pub fn verified(terminal: &Terminal, verified: &Verified, as_json: bool) -> Status {
    if let Some(problem) = &verified.line.error {
        terminal.explain(problem);
    }
    if as_json {
        print_json(verified);
    } else if verified.line.error.is_none() {
        print(&format!(
            "{} is sealed, and passes today's job.",
            verified.line.run.as_deref().unwrap_or_default()
        ));
        for (heading, items) in
            [("Checked:", &verified.checks.checked), ("Not checked:", &verified.checks.not_checked)]
        {
            print(heading);
            items.iter().for_each(|item| print(&format!("  - {item}")));
        }
    }
    verified.line.status
}

pub fn list(runs: impl Iterator<Item = Listed>, as_json: bool) {
    if as_json {
        return runs.for_each(|run| print_json(&run));
    }
    let row = |run: Listed| {
        let status = match run.line.error.map(|problem| problem.code.to_string()) {
            Some(code) if matches!(run.state, RunState::Unknown(_)) => format!("unknown ({code})"),
            Some(code) if code != run.line.status.to_string() => format!("{} ({code})", run.line.status),
            _ => run.line.status.to_string(),
        };
        let about = run.title.map(|title| text::quote(&title)).into_iter().chain(run.line.url);
        [run.id, status, about.collect::<Vec<_>>().join("  ")]
    };
    let rows: Vec<_> = runs.map(row).collect();
    table(&rows);
    if rows.is_empty() {
        tracing::info!("no runs to show");
    }
}

pub fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) {
    let widths: [_; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
    });
    for row in rows {
        print(
            row.iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell:width$}  "))
                .collect::<String>()
                .trim_end(),
        );
    }
}
