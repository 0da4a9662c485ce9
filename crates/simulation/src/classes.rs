//! The kinds of destination that both checks cover.

use std::time::Duration;

use handoff_protocol::Class;

pub const LANDS: Duration = Duration::from_secs(30);
pub const KEYED_FOR_EVER: Class = Class::Keyed { remembers: Duration::MAX, lands: LANDS };
pub const KEYED_FOR_AN_HOUR: Class = Class::Keyed { remembers: Duration::from_hours(1), lands: LANDS };
pub const SEARCHABLE: Class = Class::Searchable { lands: LANDS };
pub const CLASSES: [Class; 4] = [KEYED_FOR_EVER, KEYED_FOR_AN_HOUR, SEARCHABLE, Class::Blind];
