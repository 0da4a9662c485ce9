//! `executor retire`.

use handoff_schemas::{Code, Name, Problem};
use handoff_status::{jobs_with_records, tick_state::TickState};
use handoff_store::state;

use crate::MonitorWorld;

/// Stops monitoring a job whose file is gone. Its runs and its ledger stay.
/// Returns the text of each notification that no tick will send now, for the operator to read instead.
pub fn retire(world: &dyn MonitorWorld, job: &Name) -> Result<Vec<String>, Problem> {
    if world.has_job_file(job) {
        let hint =
            format!("remove jobs/{job}.toml first. To stop it for a while, use `executor pause {job}`");
        return Err(Problem::new(Code::Usage, format!("`{job}` still has its file"), hint));
    }
    if !jobs_with_records(world)?.contains(job) {
        let hint = "`executor status` lists the jobs whose file is missing";
        return Err(Problem::new(Code::Usage, format!("there has been no job `{job}` in this home"), hint));
    }
    if let Some(run) = world.ledger(job).runs_in_doubt()?.first() {
        let message = format!("{job}/{run} has a step in doubt, which nothing would show any longer");
        return Err(Problem::new(
            Code::InDoubt,
            message,
            format!("settle it first: see `executor status {job}`"),
        ));
    }
    let unsent = TickState::load(world, job)?.notifications.outbox.waiting;
    mark_retired(world, job)?;
    Ok(unsent
        .into_iter()
        .map(|notification| format!("{}\n{}", notification.title, notification.body))
        .collect())
}

pub(crate) fn mark_retired(world: &dyn MonitorWorld, job: &Name) -> Result<(), Problem> {
    state::replace(world.disk(), &world.ledger_folder().job(job).retired_marker(), b"")
}
