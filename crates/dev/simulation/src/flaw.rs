//! Ways to break the protocol on purpose, to show that a check can fail.
//!
//! Each is made by the stand-in for the disk or the network. The product has no switch for any.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// A sync of the ledger returns at once and does nothing.
    NoSyncBeforeSend,
    /// A request with no answer is reported as one that had no effect.
    TimeoutReadAsFailure,
    /// The wait for an earlier request to land takes no time.
    AbsenceTrustedAtOnce,
    /// Everyone who asks for the lock gets it.
    NoLock,
}
