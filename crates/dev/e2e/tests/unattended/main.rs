//! Both binaries with nobody watching: a simulated year, real cron, and folders that several users share.

mod permissions;
mod real_cron;
mod year;
