//! Finds a pooler in transaction or statement mode. A job's lock belongs to a server process, which such a
//! pooler gives to other clients between our statements. The lock would exclude nobody, and never be freed.

use tokio_postgres::types::Type;

use super::session::Session;
use crate::error::{DatabaseFault, LedgerError};

/// Fails if two connections do not each keep a server process to themselves. Returns `false` if a second
/// connection could not be opened, so that this could not be checked.
pub(super) fn check(session: &Session<'_>) -> Result<bool, LedgerError> {
    require_own_process(session)?;
    if let Some(was_checked) = session.pooler_check.get() {
        return Ok(*was_checked);
    }
    // An error is ignored: a session pooler with one process, or a user with one connection, is no fault.
    let second = Session::open(session.config.clone(), session.secrets).ok();
    if let Some(second) = &second {
        // Unevenly, since a pooler that deals its processes out in turn could keep step with an alternation.
        for connection in [session, session, second, second, session] {
            require_own_process(connection)?;
        }
    }
    Ok(*session.pooler_check.get_or_init(|| second.is_some()))
}

fn require_own_process(session: &Session<'_>) -> Result<(), LedgerError> {
    let statement = "SELECT current_setting('handoff.session', true) IS NOT DISTINCT FROM $1";
    let is_own: bool = session.query_one(statement, &[(&session.id, Type::TEXT)])?.get(0);
    if !is_own {
        return Err(shared_process_error(session));
    }
    Ok(())
}

pub(super) fn shared_process_error(session: &Session<'_>) -> LedgerError {
    let cause = "it is behind a pooler in transaction or statement mode, where a job's lock does not hold";
    session.unavailable(DatabaseFault::TransactionPooler, cause)
}
