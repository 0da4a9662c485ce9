//! Runs pieces of work on several threads, and takes their results in the order of the pieces.
//!
//! Each thread takes a piece, works on it, waits for its turn and hands the result in. So memory is one piece
//! a thread, and one thread's reading or writing overlaps with the others' work.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

use handoff_schemas::Problem;

struct Turn<H> {
    next: u32,
    hand_in: H,
    problem: Option<Problem>,
    is_over: bool,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops at the first piece, in their order, that `take` or `hand_in` fails on.
pub fn in_order<W: Send, R>(
    workers: &mut [W],
    take: impl FnMut(&mut W, u32) -> Result<bool, Problem> + Send,
    work: impl Fn(&mut W, u32) -> R + Sync,
    hand_in: impl FnMut(&mut W, R) -> Result<(), Problem> + Send,
) -> Result<(), Problem> {
    let source = Mutex::new((0, take));
    let (turn, has_moved) =
        (Mutex::new(Turn { next: 0, hand_in, problem: None, is_over: false }), Condvar::new());
    let end_all = || {
        lock(&turn).is_over = true;
        has_moved.notify_all();
    };
    let run = |worker: &mut W| {
        let _guard = OnPanic(&end_all);
        loop {
            let (index, taken) = {
                let (count, take) = &mut *lock(&source);
                *count += 1;
                (*count - 1, take(worker, *count - 1))
            };
            let result = match taken {
                Ok(false) => return,
                taken => taken.map(|_| work(worker, index)),
            };
            let waited = has_moved.wait_while(lock(&turn), |turn| turn.next != index && !turn.is_over);
            let mut turn = waited.unwrap_or_else(PoisonError::into_inner);
            if turn.is_over {
                return;
            }
            turn.problem = result.and_then(|result| (turn.hand_in)(worker, result)).err();
            (turn.next, turn.is_over) = (index + 1, turn.problem.is_some());
            drop(turn);
            has_moved.notify_all();
        }
    };
    if let [ours, others @ ..] = workers {
        thread::scope(|scope| {
            for worker in others {
                // If the system has no thread to give, the rest do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, || run(worker));
            }
            run(ours);
        });
    }
    lock(&turn).problem.take().map_or(Ok(()), Err)
}

/// Without it, the others would wait for ever for the turn of a thread that a bug has ended.
struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if thread::panicking() {
            (self.0)();
        }
    }
}
