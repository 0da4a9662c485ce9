//! `executor check`: whether this server, and this user, can keep the ledger.

use handoff_schemas::result::Scope;
use tokio_postgres::config::SslMode;

use super::{pooler, schema, session::Session, tls::Trust};
use crate::error::{DatabaseFault, LedgerError};

pub(super) fn check_server(session: &Session<'_>) -> Result<Scope, LedgerError> {
    let is_pooling_checked = pooler::check(session)?;
    let statement = "
        SELECT current_setting('fsync')::boolean, NOT current_setting('transaction_read_only')::boolean,
            coalesce(has_table_privilege(to_regclass('handoff_records'), 'SELECT')
                    AND has_table_privilege(to_regclass('handoff_records'), 'INSERT'),
                has_schema_privilege(current_schema(), 'CREATE'), false),
            ssl, current_setting('synchronous_standby_names') <> ''
        FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    let row = session.query_one(statement, &[])?;
    let has_fsync: bool = row.get(0);
    if !has_fsync {
        let cause = "it has `fsync = off`, so a power cut can lose an intent";
        return Err(session.unavailable(DatabaseFault::FsyncOff, cause));
    }
    let is_writable: bool = row.get(1);
    if !is_writable {
        return Err(session.unavailable(DatabaseFault::ReadOnly, "it is read-only"));
    }
    let may_append: bool = row.get(2);
    if !may_append {
        return Err(session.unavailable(DatabaseFault::MayNotAppend, "this user may not append"));
    }

    let tables = match session.schema_version.get() {
        schema::VERSION => format!("its tables have version {}", schema::VERSION),
        _ => "the first run will bring its tables up to date".into(),
    };
    let config = &session.config;
    let mut checked = vec![format!("{} takes appends, and {tables}", config.server_name)];
    let mut not_checked = vec!["that a standby has each commit before it takes over".into()];
    let has_standby: bool = row.get(4);
    if has_standby {
        checked.push("commits wait for a synchronous standby, whatever `synchronous_commit` says".into());
    }
    if !is_pooling_checked {
        not_checked.push("that any pooler is in session mode, which takes a second connection".into());
    }
    let has_tls = config.driver.get_ssl_mode() != SslMode::Disable && row.get(3);
    match (has_tls, config.tls.trust) {
        (false, _) => not_checked.push("who the server is: the connection has no TLS".into()),
        (true, Trust::Anyone) => not_checked.push("who the server is: TLS takes any certificate".into()),
        (true, Trust::Signed) => checked.push("TLS, with a certificate from a trusted root".into()),
        (true, Trust::SignedForHost) => checked.push("TLS, with a certificate for that host".into()),
    }
    Ok(Scope { checked, not_checked })
}
