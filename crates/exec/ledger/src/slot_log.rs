//! Encodes and parses a slot's records: one line of JSON each, with a checksum.
//!
//! | found | meaning |
//! | --- | --- |
//! | a last line that is unfinished or fails its checksum | a crash tore it before it was synced, so nothing rests on it: dropped |
//! | such a line anywhere else, or two lines run together | damage |
//! | a good checksum over a wrong number or an unknown record | damage, since no tear makes one |

use std::collections::{BTreeMap, HashMap};

use handoff_protocol::{SlotState, acted_items, has_marks};
use handoff_schemas::{
    Digest,
    journal::{Entry, Event, FORMAT, Record, Sealed},
    json,
    plan::Items,
};

use crate::error::{LedgerError, NewerFormat, SlotLocation};

const LINE_PREFIX: &str = r#"{"sha256":""#;
const RECORD_PREFIX: &str = r#"","record":"#;
const BAD_CHECKSUM: &str = "the line does not match its checksum";

/// The good lines of a slot, as records and as the bytes that they were read from.
#[derive(Clone, Debug, Default)]
pub struct SlotLog {
    records: Vec<Record>,
    /// The `unseen` items of each record that has any, by its `seq`.
    items: BTreeMap<u32, Items>,
    bytes: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Damage {
    Line { number: u32, cause: String },
    NewerFormat(u64),
}

impl Damage {
    pub(crate) fn into_error(self, location: SlotLocation) -> LedgerError {
        match self {
            Self::NewerFormat(format) => NewerFormat::Record { location, format }.into(),
            Self::Line { number, cause } => LedgerError::Damaged { location, line: number, cause },
        }
    }
}

pub(crate) fn encode_line(entry: &Entry) -> String {
    let record = json::to_value(entry).to_string();
    format!("{LINE_PREFIX}{}{RECORD_PREFIX}{record}}}\n", Digest::of(&record))
}

/// The record's bytes, if the line is whole.
fn verify_checksum(line: &[u8]) -> Option<&[u8]> {
    let (digest, rest) = line.strip_prefix(LINE_PREFIX.as_bytes())?.split_at_checked(64)?;
    let record = rest.strip_prefix(RECORD_PREFIX.as_bytes())?.strip_suffix(b"}\n")?;
    (Digest::of(record).to_string().as_bytes() == digest).then_some(record)
}

/// Whether a bad last line holds the start of a second one. Inside a record, the quotes would be escaped.
fn is_two_lines(line: &[u8]) -> bool {
    // The first line's own prefix is skipped, since the damage may have wiped it out.
    let rest = line.get(1..).unwrap_or_default();
    let count = |mark: &str| rest.windows(mark.len()).filter(|window| *window == mark.as_bytes()).count();
    count(LINE_PREFIX) > 0 || count(RECORD_PREFIX) > 1
}

impl SlotLog {
    /// Reads up to the first damage.
    pub fn parse(mut bytes: Vec<u8>) -> (Self, Option<Damage>) {
        let mut log = Self::default();
        let mut good_length = 0;
        let mut damage = None;
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            let Some(record) = verify_checksum(line) else {
                let is_last = good_length + line.len() == bytes.len();
                let is_torn = is_last && !is_two_lines(line);
                if !is_torn {
                    damage = Some(log.damage_at_next_line(BAD_CHECKSUM.into()));
                }
                break;
            };
            match log.decode(record) {
                Ok(entry) => log.push(entry),
                Err(found) => {
                    damage = Some(found);
                    break;
                }
            }
            good_length += line.len();
        }
        bytes.truncate(good_length);
        (Self { bytes, ..log }, damage)
    }

    /// For a database, which stores a line whole or not at all. There, a bad last line is damage too.
    pub(crate) fn parse_strict(bytes: Vec<u8>) -> Result<Self, Damage> {
        let length = bytes.len();
        match Self::parse(bytes) {
            (_, Some(damage)) => Err(damage),
            (log, None) if log.bytes.len() < length => Err(log.damage_at_next_line(BAD_CHECKSUM.into())),
            (log, None) => Ok(log),
        }
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn items_of(&self, record: &Record) -> Items {
        self.items.get(&record.seq).cloned().unwrap_or_default()
    }

    /// The `unseen` items that the slot has acted on, or may have. Intents of format 1 name none.
    pub fn acted_items(&self) -> Items {
        acted_items(&SlotState::of(&self.records), self.events_with_items())
    }

    /// Whether an intent of this run has named its items, so that its later ones need not.
    pub fn has_items_of(&self, run: Sealed) -> bool {
        self.events_with_items()
            .any(|(event, _)| matches!(event, Event::Intent { intent, .. } if intent.by == run))
    }

    /// The items that each step's records name as its own.
    pub fn item_marks(&self) -> HashMap<String, Items> {
        let named = self.events_with_items().filter_map(|(event, items)| {
            let (Event::Intent { step, .. } | Event::Settled { step, .. }) = event else { return None };
            let marks: Items = items.clone().into_iter().filter(|(_, ids)| has_marks(ids)).collect();
            (!marks.is_empty()).then(|| (step.clone(), marks))
        });
        named.collect()
    }

    /// The items that the slot's intents and answers name, whatever came of them.
    pub(crate) fn named_items(&self) -> impl Iterator<Item = &Items> {
        let named = self.events_with_items().filter(|(event, _)| !matches!(event, Event::Refused { .. }));
        named.map(|(_, items)| items)
    }

    /// The items for which this run was refused as `already_sent`.
    pub fn already_sent(&self, run: Sealed) -> Items {
        let is_refusal = |(event, _): &(&Event, _)| matches!(event, Event::Refused { of, .. } if *of == run);
        self.events_with_items().find(is_refusal).map(|(_, items)| items.clone()).unwrap_or_default()
    }

    fn events_with_items(&self) -> impl Iterator<Item = (&Event, &Items)> {
        self.items.iter().map(|(seq, items)| (&self.records[*seq as usize - 1].event, items))
    }

    /// The last line without its line break, or nothing for an empty slot.
    pub(crate) fn last_line(&self) -> &[u8] {
        self.bytes.rsplit(|&byte| byte == b'\n').nth(1).unwrap_or_default()
    }

    pub(crate) fn next_seq(&self) -> u32 {
        self.records.last().map_or(1, |record| record.seq + 1)
    }

    pub(crate) fn extend(&mut self, entries: Vec<Entry>, encoded: &[u8]) {
        for entry in entries {
            self.push(entry);
        }
        self.bytes.extend(encoded);
    }

    fn push(&mut self, mut entry: Entry) {
        if !entry.items.is_empty() {
            self.items.insert(entry.seq, std::mem::take(&mut entry.items));
        }
        self.records.push(entry.into());
    }

    fn decode(&self, bytes: &[u8]) -> Result<Entry, Damage> {
        let value = json::parse(bytes).map_err(|error| self.damage_at_next_line(error.to_string()))?;
        if let Some(format) = value["format"].as_u64().filter(|format| *format > FORMAT.into()) {
            return Err(Damage::NewerFormat(format));
        }
        let record: Entry =
            json::from_value(value).map_err(|error| self.damage_at_next_line(error.to_string()))?;
        if record.seq != self.next_seq() {
            return Err(self.damage_at_next_line(format!(
                "it holds record {}, so a line is missing or out of place",
                record.seq
            )));
        }
        Ok(record)
    }

    fn damage_at_next_line(&self, cause: String) -> Damage {
        Damage::Line { number: self.next_seq(), cause }
    }
}
