//! One job's rows, to read. Reading makes no table: a database that has none is an empty ledger.

use std::ops::Bound;

use handoff_schemas::{Code, Problem, Slot, json, plan::Items, result::Scope};
use tokio_postgres::{
    config::SslMode,
    types::{ToSql, Type},
};

use super::{Database, claim, locks, pooler, schema, session::Session, tls::Trust};
use crate::{
    LeasePolicy, SlotLog,
    files::{Files, unavailable},
    store::{Claim, Slots, Store, Wanted},
};

pub(super) struct Records<'a, 'h> {
    pub database: &'a Database<'h>,
    /// The job's folder on this host.
    pub local: Files<'a>,
}

impl Records<'_, '_> {
    /// A database that has not been given this host's files would let their slots act again.
    fn require_imported(&self) -> Result<(), Problem> {
        let folder = &self.local.folder;
        if self.local.slots().map_err(|error| unavailable(folder, &error))?.is_empty() {
            return Ok(());
        }
        let message = format!(
            "{} holds records that have not been moved to PostgreSQL. Nothing was sent",
            folder.display()
        );
        Err(Problem::new(Code::LedgerBehind, message, "run `executor ledger import`"))
    }

    /// The slots that a query gives. Its `$1` is the job.
    fn select_slots(
        &self,
        statement: &str,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Slot>, Problem> {
        let job = &*self.local.job;
        let values = [&[(&job as _, Type::TEXT)], values].concat();
        self.database.ask(|session| {
            let rows =
                if session.version.get() == 0 { Vec::new() } else { session.rows(statement, &values)? };
            Ok(rows.iter().filter_map(|row| row.get::<_, &str>(0).parse().ok()).collect())
        })
    }

    fn newest_in(&self, (start, end): Slots) -> Result<Option<Slot>, Problem> {
        let statement = "
            SELECT slot FROM handoff_records WHERE job = $1 AND slot >= $2 AND slot < $3
            ORDER BY slot DESC LIMIT 1";
        // `~` sorts after every slot, and so a slot with `~` added sorts just after that slot.
        let from = match start {
            Bound::Included(slot) => slot.to_string(),
            Bound::Excluded(slot) => format!("{slot}~"),
            Bound::Unbounded => String::new(),
        };
        let before = match end {
            Bound::Included(slot) => format!("{slot}~"),
            Bound::Excluded(slot) => slot.to_string(),
            Bound::Unbounded => "~".into(),
        };
        Ok(self.select_slots(statement, &[(&from, Type::TEXT), (&before, Type::TEXT)])?.pop())
    }
}

impl Store for Records<'_, '_> {
    fn place(&self) -> String {
        self.database.open_session().map_or("PostgreSQL".into(), |session| session.address.name.clone())
    }

    fn read(&self, slot: Slot) -> Result<SlotLog, Problem> {
        self.require_imported()?;
        let job = &self.local.job;
        let text = self.database.ask(|session| Ok(texts(session, job, &[slot])?.remove(0)))?;
        SlotLog::parse_untorn(text.into_bytes()).map_err(|damage| {
            let run = format!("{job}/{slot}");
            let place = format!("the ledger of {run}, in {}", self.place());
            damage.problem(&place, "restore its rows of handoff_records, or save and delete them", &run)
        })
    }

    fn all_slots(&self) -> Result<Vec<Slot>, Problem> {
        self.select_slots("SELECT DISTINCT slot FROM handoff_records WHERE job = $1 ORDER BY slot", &[])
    }

    fn find_newest(&self, range: Slots, is_wanted: Wanted<'_>) -> Result<Option<Slot>, Problem> {
        let mut newest = self.newest_in(range)?;
        while let Some(found) = newest
            && !is_wanted(found)?
        {
            newest = self.newest_in((range.0, Bound::Excluded(found)))?;
        }
        Ok(newest)
    }

    /// A doubt is an intent with no outcome, or a `maybe_sent`. Inside a text, these quotes would be escaped.
    fn doubt_candidates(&self) -> Result<Vec<Slot>, Problem> {
        let statement = r#"
            SELECT slot FROM handoff_records WHERE job = $1 GROUP BY slot
            HAVING count(*) FILTER (WHERE strpos(line, '"type":"intent"') > 0)
                    > count(*) FILTER (WHERE strpos(line, '"type":"outcome"') > 0)
                OR bool_or(strpos(line, '"status":"maybe_sent"') > 0)"#;
        self.select_slots(statement, &[])
    }

    /// The lines are not cast to JSON, since one damaged line would then fail the query.
    fn item_candidates(&self, items: &Items) -> Result<Vec<Slot>, Problem> {
        let statement = r#"
            SELECT DISTINCT slot
            FROM handoff_records, unnest(string_to_array(split_part(line, ',"items":', 2), '"')) AS word
            WHERE job = $1 AND word IN (SELECT unnest($2)) ORDER BY slot"#;
        let as_stored = |id| json::to_value(id).to_string().split('"').nth(1).map(str::to_owned);
        let ids: Vec<_> = items.values().flatten().filter_map(as_stored).collect();
        self.select_slots(statement, &[(&ids, Type::TEXT_ARRAY)])
    }

    fn claim(&self, lease_policy: LeasePolicy) -> Result<Box<dyn Claim + '_>, Problem> {
        Ok(Box::new(claim::JobClaim::take(self, lease_policy)?))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn claim_to_refuse(&self) -> Result<Box<dyn Claim + '_>, Problem> {
        Ok(Box::new(claim::JobClaim::to_refuse(self)?))
    }

    /// If the database cannot say, the intent counts as a doubt.
    fn is_sending(&self, slot: Slot) -> bool {
        self.database.ask(|session| locks::is_sending(session, &self.local, slot)).unwrap_or(false)
    }

    fn check(&self) -> Result<Scope, Problem> {
        self.require_imported()?;
        self.database.ask(check)
    }
}

/// Each slot's lines, as its file would hold them.
pub(super) fn texts(session: &Session<'_>, job: &str, slots: &[Slot]) -> Result<Vec<String>, Problem> {
    if session.version.get() == 0 {
        return Ok(vec![String::new(); slots.len()]);
    }
    let statement = r"
        SELECT (SELECT coalesce(string_agg(line || E'\n', '' ORDER BY seq), '') FROM handoff_records
                WHERE job = $1 AND slot = wanted.slot)
        FROM unnest($2) WITH ORDINALITY AS wanted (slot, place) ORDER BY place";
    let slots: Vec<_> = slots.iter().map(Slot::to_string).collect();
    let rows = session.rows(statement, &[(&job, Type::TEXT), (&slots, Type::TEXT_ARRAY)])?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

fn check(session: &Session<'_>) -> Result<Scope, Problem> {
    let has_own_process = pooler::check(session)?;
    let statement = "
        SELECT current_setting('fsync')::boolean, NOT current_setting('transaction_read_only')::boolean,
            coalesce(has_table_privilege(to_regclass('handoff_records'), 'SELECT')
                    AND has_table_privilege(to_regclass('handoff_records'), 'INSERT'),
                has_schema_privilege(current_schema(), 'CREATE'), false),
            ssl, current_setting('synchronous_standby_names') <> ''
        FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    let facts = session.row(statement, &[])?;
    let faults = [
        ("it has `fsync = off`, so a power cut can lose an intent", "turn it on"),
        ("it is read-only", "name the primary in the URL"),
        (
            "this user may not append",
            "run `executor ledger migrate` as the owner, and grant SELECT and INSERT",
        ),
    ];
    if let Some((_, (cause, hint))) =
        faults.iter().enumerate().find(|(column, _)| !facts.get::<_, bool>(column))
    {
        return Err(session.problem(Code::Unavailable, cause, hint));
    }
    let tables = match session.version.get() {
        schema::VERSION => format!("its tables have version {}", schema::VERSION),
        _ => "the first run will bring its tables up to date".into(),
    };
    let address = &session.address;
    let mut scope = Scope {
        checked: vec![format!("{} takes appends, and {tables}", address.name)],
        not_checked: vec!["that a standby has each commit before it takes over".into()],
    };
    if facts.get(4) {
        scope
            .checked
            .push("commits wait for a synchronous standby, whatever `synchronous_commit` says".into());
    }
    if !has_own_process {
        scope.not_checked.push("that any pooler is in session mode, which takes a second connection".into());
    }
    let has_tls = address.config.get_ssl_mode() != SslMode::Disable && facts.get(3);
    match (has_tls, address.tls.trust) {
        (false, _) => scope.not_checked.push("who the server is: the connection has no TLS".into()),
        (true, Trust::Anyone) => {
            scope.not_checked.push("who the server is: TLS takes any certificate".into())
        }
        (true, Trust::Signed) => scope.checked.push("TLS, with a certificate from a trusted root".into()),
        (true, Trust::SignedForHost) => scope.checked.push("TLS, with a certificate for that host".into()),
    }
    Ok(scope)
}
