//! `executor retire`.

use handoff_schemas::{Code, Name, Problem};
use handoff_status::{
    health::RETIRED,
    jobs_with_records,
    tick_state::{TickState, file},
};
use handoff_store::state;

use crate::Host;

/// `executor retire`: stops watching a job whose file is gone. Its runs and its ledger stay.
/// Returns the text of each notice that no tick will send now, for the operator to read instead.
pub fn retire(host: &dyn Host, job: &Name) -> Result<Vec<String>, Problem> {
    if host.has_job_file(job) {
        let hint =
            format!("remove jobs/{job}.toml first. To stop it for a while, use `executor pause {job}`");
        return Err(Problem::new(Code::Usage, format!("`{job}` still has its file"), hint));
    }
    if !jobs_with_records(host)?.contains(job) {
        let hint = "`executor status` lists the jobs whose file is missing";
        return Err(Problem::new(Code::Usage, format!("there has been no job `{job}` in this home"), hint));
    }
    if let Some(run) = host.ledger(job).runs_in_doubt()?.first() {
        let message = format!("{job}/{run} has a step in doubt, which nothing would show any longer");
        return Err(Problem::new(
            Code::InDoubt,
            message,
            format!("settle it first: see `executor status {job}`"),
        ));
    }
    let unsent = TickState::load(host, job)?.notices.outbox.waiting;
    mark_retired(host, job)?;
    Ok(unsent.into_iter().map(|notice| format!("{}\n{}", notice.title, notice.body)).collect())
}

pub(crate) fn mark_retired(host: &dyn Host, job: &Name) -> Result<(), Problem> {
    state::replace(host.disk(), &file(host, job, RETIRED), b"")
}
