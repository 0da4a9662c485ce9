//! Each home in `examples/` is written by `planner init`, given its addresses and secrets, and run by its README's own commands.
//! Effects are counted where they arrive.

mod blog;
mod changelog;
mod deploy;
mod example;
mod gitea;
mod load_csv;
mod morning_mail;
mod ops;
mod release_notes;
mod triage;
mod without_servers;
