//! Checks the model for each class: `cargo run -p handoff-simulation --example explore 2 3 2`.

use std::{env, process::ExitCode, thread};

use handoff_simulation::{classes::CLASSES, model::Protocol};
use stateright::{Checker, Model};

fn main() -> ExitCode {
    let numbers: Result<Vec<u8>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let Ok(&[steps @ (1 | 2), starts_max, faults_max]) = numbers.as_deref() else {
        eprintln!("usage: explore STEPS STARTS FAULTS    (one or two steps)");
        return ExitCode::from(2);
    };
    let threads = thread::available_parallelism().map_or(1, usize::from);
    for class in CLASSES {
        let model = Protocol { class, steps: steps.into(), starts_max, faults_max, flaw: None };
        let checker = model.checker().threads(threads).spawn_bfs().join();
        checker.assert_properties();
        println!("{:>9} states, {} deep: {class:?}", checker.unique_state_count(), checker.max_depth());
    }
    ExitCode::SUCCESS
}
