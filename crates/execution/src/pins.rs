//! Inputs that are read again before the first effect.
