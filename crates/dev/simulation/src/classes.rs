//! The kinds of destination that both checks cover.

use std::time::Duration;

use handoff_protocol::RecoveryStrategy;

pub const LANDS: Duration = Duration::from_secs(30);
pub const KEYED_FOR_EVER: RecoveryStrategy =
    RecoveryStrategy::Keyed { remembers: Duration::MAX, lands: LANDS };
pub const KEYED_FOR_AN_HOUR: RecoveryStrategy =
    RecoveryStrategy::Keyed { remembers: Duration::from_hours(1), lands: LANDS };
pub const SEARCHABLE: RecoveryStrategy = RecoveryStrategy::Searchable { lands: LANDS };
pub const CLASSES: [RecoveryStrategy; 4] =
    [KEYED_FOR_EVER, KEYED_FOR_AN_HOUR, SEARCHABLE, RecoveryStrategy::Blind];
