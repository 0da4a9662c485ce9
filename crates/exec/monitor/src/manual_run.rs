//! The heartbeat of an `executor run` that a person or a crontab line started, outside any tick.

use std::path::Path;

use handoff_schemas::{Name, job::Job, result::Line};
use handoff_status::{RunState, index::Index, job_status_with, observe};
use handoff_store::stored_result;

use crate::{
    MonitorWorld,
    heartbeat::{Ping, ping},
};

/// Made before the run is sent, so that it can tell afterwards whether the result changed.
pub struct ManualRun<'a> {
    world: &'a dyn MonitorWorld,
    folder: &'a Path,
    before: Option<(RunState, Name)>,
}

impl<'a> ManualRun<'a> {
    pub fn watch(world: &'a dyn MonitorWorld, folder: &'a Path) -> Self {
        Self { world, folder, before: recorded_state(world, folder) }
    }

    /// If a cron line that runs the same published folder each day pinged, a dead planner would look alive.
    pub fn ping_if_changed(self, line: &Line) {
        let Self { world, folder, before } = self;
        let after = recorded_state(world, folder);
        if before == after {
            return;
        }
        // The run's own line reports a job that cannot be read.
        let Some(job) = after.and_then(|(_, job)| world.job(&job).ok()) else { return };
        if job.heartbeat.is_none() {
            return;
        }
        let mut kind = Ping::of(observe(world, folder).state);
        if kind == Ping::Success && !is_healthy(world, &job) {
            kind = Ping::Failure;
        }
        ping(world, &job, kind, line);
    }
}

/// The state and the job that the folder's result gives.
fn recorded_state(world: &dyn MonitorWorld, folder: &Path) -> Option<(RunState, Name)> {
    // The run itself reports a result that cannot be read.
    let result = stored_result(world.disk(), folder).ok()??;
    Some((RunState::recorded(&result), result.job))
}

fn is_healthy(world: &dyn MonitorWorld, job: &Job) -> bool {
    let mut index = Index::load(world, &job.name);
    let status = job_status_with(world, &job.name, &mut index);
    // In a home with no ticks, nothing else saves it. If this fails, the next run is only slower.
    let _ = index.save(world, &job.name);
    status.state.is_healthy()
}
