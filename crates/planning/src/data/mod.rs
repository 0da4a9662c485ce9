//! The model's data routes.
