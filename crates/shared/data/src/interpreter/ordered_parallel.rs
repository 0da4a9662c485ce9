//! Runs pieces of work on several threads, and takes their results in the order of the pieces.
//!
//! A piece is taken, worked on and collected. Only one thread at a time can take, and only one collect, so
//! those come first whenever they are free. A thread that finds them busy works on a piece that was taken
//! ahead, and leaves the result for whoever comes by when its turn has come. So threads seldom sleep.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

use handoff_schemas::Problem;

/// One to work on, and one that is taken ahead or awaits its turn. Memory is bounded by them.
const PIECES_PER_THREAD: usize = 2;

/// Where every piece is that no thread has in hand.
struct Queues<P, R, T> {
    /// Gone while a thread uses it, and after the last piece.
    take: Option<T>,
    spare: Vec<P>,
    taken: VecDeque<(u32, P)>,
    worked: BTreeMap<u32, (P, R)>,
    taken_count: u32,
    collected_count: u32,
    /// How taking ended, unless a piece before that then fails.
    end: Option<Result<(), Problem>>,
    is_abandoned: bool,
}

impl<P, R, T> Queues<P, R, T> {
    fn start_taking(&mut self) -> Option<(T, P)> {
        Some((self.take.take_if(|_| !self.spare.is_empty())?, self.spare.pop()?))
    }

    fn is_over(&self) -> bool {
        self.is_abandoned || (self.end.is_some() && self.collected_count == self.taken_count)
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops at the first piece, in their order, that `take` or `collect` fails on. Each worker meets its pieces
/// in rising order.
pub fn in_order<W: Send, P: Default + Send, R: Send>(
    workers: &mut [W],
    take: impl FnMut(&mut P, u32) -> Result<bool, Problem> + Send,
    work: impl Fn(&mut W, &mut P, u32) -> R + Sync,
    collect: impl FnMut(&mut P, R) -> Result<(), Problem> + Send,
) -> Result<(), Problem> {
    let threads = workers.len();
    let shared = Mutex::new(Queues {
        take: Some(take),
        spare: (0..PIECES_PER_THREAD * threads).map(|_| P::default()).collect(),
        taken: VecDeque::new(),
        worked: BTreeMap::new(),
        taken_count: 0,
        collected_count: 0,
        end: None,
        is_abandoned: false,
    });
    let collect = Mutex::new(collect);
    let has_changed = Condvar::new();
    let abandon = || {
        lock(&shared).is_abandoned = true;
        has_changed.notify_all();
    };
    let run = |worker: &mut W| {
        let _guard = OnPanic(&abandon);
        let mut queues = lock(&shared);
        while !queues.is_over() {
            let turn = queues.collected_count;
            let index = queues.taken_count;
            if let Some((mut piece, result)) = queues.worked.remove(&turn) {
                drop(queues);
                if let Err(problem) = lock(&collect)(&mut piece, result) {
                    lock(&shared).end = Some(Err(problem));
                    return abandon();
                }
                queues = lock(&shared);
                queues.collected_count += 1;
                queues.spare.push(piece);
            } else if queues.taken.len() < threads
                && let Some((mut take, mut piece)) = queues.start_taking()
            {
                drop(queues);
                let taken = take(&mut piece, index);
                queues = lock(&shared);
                if let Ok(true) = taken {
                    queues.take = Some(take);
                    queues.taken_count = index + 1;
                    queues.taken.push_back((index, piece));
                } else {
                    queues.end.get_or_insert(taken.map(drop));
                }
            } else if let Some((index, mut piece)) = queues.taken.pop_front() {
                drop(queues);
                let result = work(worker, &mut piece, index);
                queues = lock(&shared);
                queues.worked.insert(index, (piece, result));
            } else {
                queues = has_changed.wait(queues).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            has_changed.notify_all();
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
    lock(&shared).end.take().unwrap_or(Ok(()))
}

/// Without it, the others would wait for ever for the piece of a thread that a bug has ended.
struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if thread::panicking() {
            (self.0)();
        }
    }
}
