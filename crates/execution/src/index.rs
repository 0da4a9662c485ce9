//! A cache of which runs are still open.
