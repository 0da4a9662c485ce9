//! Finds a pooler in transaction or statement mode. A job's lock belongs to a server process, which such a
//! pooler gives to other clients between our statements. The lock would exclude nobody, and never be freed.

use handoff_schemas::{Code, Problem};
use tokio_postgres::types::Type;

use super::session::Session;

/// Fails if two connections do not each keep a server process to themselves. `false` if there was no room
/// for a second connection, so that it cannot be told.
pub(super) fn check(session: &Session<'_>) -> Result<bool, Problem> {
    require_own_process(session)?;
    if let Some(was_told) = session.pooler_check.get() {
        return Ok(*was_told);
    }
    // A session pooler with one process, or a user with one connection, is no fault.
    let second = Session::open(session.address.clone(), session.secrets).ok();
    if let Some(second) = &second {
        // Unevenly, since a pooler that deals its processes out in turn could keep step with an alternation.
        [session, session, second, second, session].into_iter().try_for_each(require_own_process)?;
    }
    Ok(*session.pooler_check.get_or_init(|| second.is_some()))
}

fn require_own_process(session: &Session<'_>) -> Result<(), Problem> {
    let statement = "SELECT current_setting('handoff.session', true) IS NOT DISTINCT FROM $1";
    let is_own = session.row(statement, &[(&session.mark, Type::TEXT)])?.get(0);
    if is_own { Ok(()) } else { Err(refusal(session)) }
}

pub(super) fn refusal(session: &Session<'_>) -> Problem {
    session.problem(
        Code::Unavailable,
        "it is behind a pooler in transaction or statement mode, where a job's lock does not hold",
        "connect to PostgreSQL directly, or set `pool_mode = session` for this database or user",
    )
}
