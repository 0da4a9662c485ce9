//! One job's rows, to read. Reading makes no table: a database that has none is an empty ledger.

use std::ops::Bound;

use handoff_schemas::{Slot, json, plan::Items, result::Scope};
use tokio_postgres::types::{ToSql, Type};

use super::{Database, check::check_server, claim::PostgresClaim, locks, session::Session};
use crate::{
    LeasePolicy, LedgerError, SlotLog,
    error::{Behind, SlotLocation},
    files::FileStore,
    store::{Claim, SlotFilter, SlotRange, Store},
};

pub(super) struct PostgresStore<'a, 'h> {
    pub database: &'a Database<'h>,
    /// The job's folder on this host.
    pub local: FileStore<'a>,
}

impl PostgresStore<'_, '_> {
    /// Fails while this host still has slot files. The database lacks their records, so those slots would be sent again.
    fn require_imported(&self) -> Result<(), LedgerError> {
        if !self.local.all_slots()?.is_empty() {
            return Err(Behind::NotImported { folder: self.local.folder.to_path_buf() }.into());
        }
        Ok(())
    }

    /// The slots that a query gives. Its `$1` is the job.
    fn select_slots(
        &self,
        statement: &str,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Slot>, LedgerError> {
        let job = &*self.local.job;
        let values = [&[(&job as _, Type::TEXT)], values].concat();
        self.database.with_reconnect(|session| {
            if !session.has_tables() {
                return Ok(Vec::new());
            }
            let rows = session.query(statement, &values)?;
            Ok(rows.iter().filter_map(|row| row.get::<_, &str>(0).parse().ok()).collect())
        })
    }

    fn newest_in(&self, (start, end): SlotRange) -> Result<Option<Slot>, LedgerError> {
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

impl Store for PostgresStore<'_, '_> {
    fn location(&self) -> String {
        self.database.live_session().map_or("PostgreSQL".into(), |session| session.config.server_name.clone())
    }

    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError> {
        self.require_imported()?;
        let job = &self.local.job;
        let text = self
            .database
            .with_reconnect(|session| Ok(select_slot_texts(session, job, &[slot])?.remove(0)))?;
        SlotLog::parse_strict(text.into_bytes()).map_err(|damage| {
            damage.into_error(SlotLocation::Database { job: job.clone(), slot, server: self.location() })
        })
    }

    fn all_slots(&self) -> Result<Vec<Slot>, LedgerError> {
        self.select_slots("SELECT DISTINCT slot FROM handoff_records WHERE job = $1 ORDER BY slot", &[])
    }

    fn find_newest(&self, range: SlotRange, is_wanted: SlotFilter<'_>) -> Result<Option<Slot>, LedgerError> {
        let mut newest = self.newest_in(range)?;
        while let Some(found) = newest
            && !is_wanted(found)?
        {
            newest = self.newest_in((range.0, Bound::Excluded(found)))?;
        }
        Ok(newest)
    }

    /// A doubt is an intent with no outcome, or a `maybe_sent`. Inside a text, these quotes would be escaped.
    fn doubt_candidates(&self) -> Result<Vec<Slot>, LedgerError> {
        let statement = r#"
            SELECT slot FROM handoff_records WHERE job = $1 GROUP BY slot
            HAVING count(*) FILTER (WHERE strpos(line, '"type":"intent"') > 0)
                    > count(*) FILTER (WHERE strpos(line, '"type":"outcome"') > 0)
                OR bool_or(strpos(line, '"status":"maybe_sent"') > 0)"#;
        self.select_slots(statement, &[])
    }

    /// The lines are not cast to JSON, since one damaged line would then fail the query.
    fn item_candidates(&self, items: &Items) -> Result<Vec<Slot>, LedgerError> {
        let statement = r#"
            SELECT DISTINCT slot
            FROM handoff_records, unnest(string_to_array(split_part(line, ',"items":', 2), '"')) AS word
            WHERE job = $1 AND word IN (SELECT unnest($2)) ORDER BY slot"#;
        let as_stored = |id| json::to_value(id).to_string().split('"').nth(1).map(str::to_owned);
        let ids: Vec<_> = items.values().flatten().filter_map(as_stored).collect();
        self.select_slots(statement, &[(&ids, Type::TEXT_ARRAY)])
    }

    fn effect_candidates(&self, effects: &[&str]) -> Result<Vec<Slot>, LedgerError> {
        let statement = r#"
            SELECT DISTINCT slot FROM handoff_records
            WHERE job = $1 AND split_part(split_part(line, '"step":"', 2), '"', 1) IN (SELECT unnest($2)) ORDER BY slot"#;
        self.select_slots(statement, &[(&effects, Type::TEXT_ARRAY)])
    }

    fn claim(&self, lease_policy: LeasePolicy) -> Result<Box<dyn Claim + '_>, LedgerError> {
        Ok(Box::new(PostgresClaim::lock(self, lease_policy)?))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn claim_to_refuse(&self) -> Result<Box<dyn Claim + '_>, LedgerError> {
        Ok(Box::new(PostgresClaim::without_lock(self)?))
    }

    /// If the database cannot say, the intent counts as a doubt.
    fn is_sending(&self, slot: Slot) -> bool {
        self.database.with_reconnect(|session| locks::is_sending(session, &self.local, slot)).unwrap_or(false)
    }

    fn check(&self) -> Result<Scope, LedgerError> {
        self.require_imported()?;
        self.database.with_reconnect(check_server)
    }
}

/// Each slot's lines, as its file would hold them.
pub(super) fn select_slot_texts(
    session: &Session<'_>,
    job: &str,
    slots: &[Slot],
) -> Result<Vec<String>, LedgerError> {
    if !session.has_tables() {
        return Ok(vec![String::new(); slots.len()]);
    }
    let statement = r"
        SELECT (SELECT coalesce(string_agg(line || E'\n', '' ORDER BY seq), '') FROM handoff_records
                WHERE job = $1 AND slot = wanted.slot)
        FROM unnest($2) WITH ORDINALITY AS wanted (slot, place) ORDER BY place";
    let slots: Vec<_> = slots.iter().map(Slot::to_string).collect();
    let rows = session.query(statement, &[(&job, Type::TEXT), (&slots, Type::TEXT_ARRAY)])?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}
