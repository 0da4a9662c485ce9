//! Puts a job's inputs into an attempt.

use std::collections::HashSet;

use crate::inputs::Gathered;
use handoff_home::Source;
use handoff_schemas::{Name, Problem, plan::input_file};
use handoff_store::DeadInputs;
use handoff_sys::disk::RealDisk;

use crate::{attempt::Attempt, repair::Earlier};

impl Attempt<'_> {
    pub fn gather_inputs(&mut self, earlier: Option<&Earlier>) -> Result<(), Problem> {
        self.job.inputs.keys().try_for_each(|name| self.gather(name, earlier))?;
        // A repair reuses what was read before, which says nothing of how its inputs are now.
        if earlier.is_some() {
            return Ok(());
        }
        let home = self.planner.home;
        DeadInputs::note(&RealDisk, &home.paths().runs().job(&self.job.name), &self.input_records, home.now())
    }

    fn gather(&mut self, name: &Name, earlier: Option<&Earlier>) -> Result<(), Problem> {
        let Gathered { record, text } = match earlier.and_then(|earlier| earlier.input(name)) {
            Some(as_then) => as_then,
            None => {
                let (home, job, input) = (self.planner.home, self.job, &self.job.inputs[name]);
                let source = Source { home, job, input, slot: self.run.slot, since: self.memory.since };
                crate::inputs::gather(source, name, self.memory.taken.get(name).unwrap_or(&HashSet::new()))?
            }
        };
        let cut = match (record.cut_at_bytes, record.items_left_out) {
            (Some(_), _) => ", cut at `max_bytes`".into(),
            (_, Some(count)) => format!(", with {count} more items left out"),
            (None, None) => String::new(),
        };
        record.missing_feeds.iter().for_each(|cause| tracing::info!("a feed is left out: {cause}"));
        tracing::info!(
            "{}",
            match &text {
                Some(text) => format!("input {name}: {} bytes{cut}", text.len()),
                None =>
                    format!("input {name} is left out: {}", record.missing.as_deref().unwrap_or_default()),
            }
        );
        if let Some(text) = text {
            self.draft.append(&input_file(name), text.as_bytes())?;
            self.inputs.insert(name.clone(), text);
        }
        self.input_records.push(record);
        Ok(())
    }
}
