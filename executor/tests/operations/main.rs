//! A job that is left alone: every reader agrees on its state, no stop is silent, no item goes out twice,
//! and slots go out in order.

mod agreement;
mod items;
mod notices;
mod order;
mod scene;
mod silence;
mod states;
