//! Plays a range of seeds and counts what they met: `cargo run -p handoff-simulation --example simulate 0 1000`.

use std::{env, process::ExitCode};

use handoff_simulation::seeded::{Case, Tally, simulate};

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let Ok(&[first, count]) = numbers.as_deref() else {
        eprintln!("usage: simulate FIRST_SEED COUNT");
        return ExitCode::from(2);
    };
    let mut total = Tally::default();
    for seed in first..first + count {
        match simulate(seed, None) {
            Ok(tally) => total.absorb(tally),
            Err(violation) => {
                eprintln!("{violation}");
                return ExitCode::FAILURE;
            }
        }
    }
    println!("{count:>9} seeds kept every promise");
    for &case in Case::ALL {
        println!("{:>9} {case:?}", total.count(case));
    }
    ExitCode::SUCCESS
}
