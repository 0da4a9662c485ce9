//! The stand-ins that both seeded stories are built from.

mod clock;
mod dice;
mod network;
mod node;
mod receiver;
mod volume;

pub use clock::{Clock, START};
pub use dice::Dice;
pub use network::{Fate, remembered_for};
pub use node::Node;
pub use receiver::{Receiver, Request};
pub use volume::Volume;
