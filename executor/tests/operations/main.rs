//! A job that is left alone: ticks, alerts, status and pruning. Every reader agrees on its state, no stop is
//! silent, no item goes out twice, and slots go out in order.

mod agreement;
mod alerts;
mod fixture;
mod items;
mod notifications;
mod order;
mod pruning;
mod silence;
mod states;
mod status;
mod ticks;
