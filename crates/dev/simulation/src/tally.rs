//! Counts the hard cases, so that a run which never met them cannot pass for evidence.

use std::collections::BTreeMap;

macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Case { $($case),* }

        impl Case {
            pub const ALL: &[Self] = &[$(Self::$case),*];
        }
    };
}
pub(crate) use cases;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally<Case>(BTreeMap<Case, u64>);

impl<Case> Default for Tally<Case> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Case: Ord> Tally<Case> {
    pub fn count(&self, case: Case) -> u64 {
        self.0.get(&case).copied().unwrap_or_default()
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(case, times)| self.add(case, times));
    }

    pub(crate) fn add(&mut self, case: Case, times: u64) {
        *self.0.entry(case).or_default() += times;
    }
}
