//! Plays a range of seeds and counts what they met: `cargo run -p handoff-simulation --example unattended 0 2000`.
//!
//! It names each seed that breaks a promise. Play that one alone to read its story.

use std::{env, process::ExitCode};

use handoff_simulation::unattended::{Case, Tally, Violation, simulate};

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let Ok(&[first, count]) = numbers.as_deref() else {
        eprintln!("usage: unattended FIRST_SEED COUNT");
        return ExitCode::from(2);
    };
    let mut total = Tally::default();
    let mut kept = 0;
    for seed in first..first + count {
        match simulate(seed, None) {
            Ok(tally) => {
                total.absorb(tally);
                kept += 1;
            }
            Err(violation) if count == 1 => eprintln!("{violation}"),
            Err(Violation { promise, detail, .. }) => eprintln!("seed {seed} broke {promise:?}: {detail}"),
        }
    }
    println!("{kept:>9} of {count} seeds kept every promise");
    for &case in Case::ALL {
        println!("{:>9} {case:?}", total.count(case));
    }
    if kept == count { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
