//! Runs a compiled program on all cores. The output and the first error are those of a single thread.

mod ends;
mod groups;
mod held;
mod index;
mod results;
mod rows;
mod totals;
mod turns;

use std::{mem, num::NonZero, thread};

use bumpalo::Bump;
use bumpalo_herd::Herd;
use ends::Kept;
use groups::Groups;
use handoff_schemas::{Code, Name, Problem, data::InputRecord};
use held::HeldRow;
use index::Index;
use indexmap::IndexMap;
use results::Made;
pub use results::{Counts, ISSUE_COLUMNS, Issue, Outlets};
use rows::{Runner, Task};

use crate::{
    Contract,
    language::stage::{Compiled, End, Stage},
    read::{self, Chunk, Cursor, Input, Origin, Tally},
    write::unwritable,
};

/// What sorting, deduplicating, grouping and lookups may hold in one run of a skill.
const HELD_BYTES_MAX: usize = 4 << 30;
/// Past this, reading and hashing cannot keep the threads busy.
const THREADS_MAX: NonZero<usize> = NonZero::new(8).unwrap();
/// About what a held row takes as text.
const ROW_BYTES: usize = 64;

/// How work is shared out. No result depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub threads: NonZero<usize>,
    /// By default, small enough that a piece and what is made of it stay in a core's own cache.
    pub piece_bytes: NonZero<usize>,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            threads: thread::available_parallelism()
                .map_or(NonZero::<usize>::MIN, |cores| cores.min(THREADS_MAX)),
            piece_bytes: const { NonZero::new(128 << 10).unwrap() },
        }
    }
}

pub struct Engine<'r, 'w> {
    contract: &'r Contract,
    program: &'r Compiled,
    pace: Pace,
    /// Told of each run of bytes that has been read.
    progress: &'r (dyn Fn(u64) + Sync),
    outlets: Outlets<'r, 'w>,
    pub counts: Counts,
    pub read: Vec<InputRecord>,
    pub notes: Vec<String>,
    held_bytes: usize,
}

struct Worker<'h> {
    arena: Bump,
    kept: Kept<'h>,
}

/// A run of an input's rows, and what is made of them.
#[derive(Default)]
struct Piece<'p, 'h> {
    chunk: Chunk,
    cursor: Cursor,
    made: Made<'p, 'h>,
}

impl<'r, 'w> Engine<'r, 'w> {
    pub fn new(
        (contract, program): (&'r Contract, &'r Compiled),
        pace: Pace,
        progress: &'r (dyn Fn(u64) + Sync),
        outlets: Outlets<'r, 'w>,
    ) -> Self {
        let (counts, read, notes) = Default::default();
        Self { contract, program, pace, progress, outlets, counts, read, notes, held_bytes: 0 }
    }

    pub fn run(&mut self, inputs: &IndexMap<Name, Input<'_>>) -> Result<(), Problem> {
        let (herd, program, mut tables) = (Herd::new(), self.program, Vec::new());
        for table in &program.tables {
            let (rows, tally) =
                self.read_input(&table.input, &inputs[&table.input], &self.task(&table.stage, &[]), &herd)?;
            tables.push(Index::new(&rows, table.keep, &tally)?);
        }
        let first = self.task(&program.stages[0], &tables);
        let (mut rows, tally) = self.read_input(&program.from, &inputs[&program.from], &first, &herd)?;
        for stage in &program.stages[1..] {
            rows = self.read_held(&rows, &tally, &self.task(stage, &tables), &herd)?;
        }
        Ok(())
    }

    fn task<'p>(&self, stage: &'p Stage, tables: &'p [Index]) -> Task<'p>
    where
        'r: 'p,
    {
        let encoders = self.outlets.rows.iter().map(|sink| sink.encoder.clone()).collect();
        Task { stage, tables, output: &self.contract.output, columns: &self.program.columns, encoders }
    }

    fn workers<'h>(&self, is_short: bool, herd: &'h Herd) -> Vec<Worker<'h>> {
        let worker = |_| Worker { arena: Bump::new(), kept: Kept::new(herd.get()) };
        (0..if is_short { 1 } else { self.pace.threads.get() }).map(worker).collect()
    }

    fn read_input<'h>(
        &mut self,
        name: &Name,
        input: &Input<'_>,
        task: &Task<'_>,
        herd: &'h Herd,
    ) -> Result<(Vec<HeldRow<'h>>, Tally), Problem> {
        let (contract, piece_bytes, mut opened) = (self.contract, self.pace.piece_bytes.get(), input.open()?);
        let (mut chunks, layout, mut tally) =
            read::open(input, &mut opened, &contract.inputs[name], contract.file.decimal_mark, piece_bytes)?;
        let is_short = input.size().is_some_and(|size| size <= piece_bytes as u64);
        let (mut workers, mut held) = (self.workers(is_short, herd), Vec::new());
        turns::in_order(
            &mut workers,
            move |piece: &mut Piece<'_, 'h>, _| {
                chunks.next(&mut piece.chunk).map_err(|error| input.unreadable(&error))
            },
            |Worker { arena, kept }, Piece { chunk, cursor, made }, piece| {
                arena.reset();
                let origin_of = &|place| Origin { chunk: piece, place };
                let mut runner = Runner { task, piece, origin_of, arena, kept, made };
                layout.read(chunk, task.stage.registers, arena, cursor, &mut |found| {
                    runner.run(&mut found.rows)
                })
            },
            |Piece { chunk, cursor, made }, outcome| {
                tally.count(&layout, chunk, cursor, outcome)?;
                (self.progress)(chunk.bytes().len() as u64);
                self.hand_in(task.stage, made, &tally, &mut held)
            },
        )?;
        self.read.push(InputRecord {
            name: name.clone(),
            from: tally.label.clone(),
            sha256: opened.digest(),
            rows: tally.rows,
        });
        self.notes.append(&mut tally.notes);
        Ok((close(task.stage, workers, held, &tally, herd)?, tally))
    }

    fn read_held<'h>(
        &mut self,
        rows: &[HeldRow<'h>],
        tally: &Tally,
        task: &Task<'_>,
        herd: &'h Herd,
    ) -> Result<Vec<HeldRow<'h>>, Problem> {
        let pieces: Vec<_> = rows.chunks(self.pace.piece_bytes.get().div_ceil(ROW_BYTES)).collect();
        let (mut workers, mut held) = (self.workers(pieces.len() < 2, herd), Vec::new());
        turns::in_order(
            &mut workers,
            |_, piece| Ok((piece as usize) < pieces.len()),
            |Worker { arena, kept }, made, piece| {
                arena.reset();
                let rows = pieces[piece as usize];
                let origin_of = &|place| rows[place as usize].origin;
                Runner { task, piece, origin_of, arena, kept, made }
                    .run_held(rows)
                    .map_err(|(place, fault)| tally.place(origin_of(place), fault))
            },
            |made, outcome| outcome.and_then(|()| self.hand_in(task.stage, made, tally, &mut held)),
        )?;
        close(task.stage, workers, held, tally, herd)
    }

    fn hand_in<'h>(
        &mut self,
        stage: &Stage,
        made: &mut Made<'_, 'h>,
        tally: &Tally,
        held: &mut Vec<HeldRow<'h>>,
    ) -> Result<(), Problem> {
        let rows = mem::take(&mut made.rows);
        if let End::Write(_) = stage.end {
            self.counts.rows += u64::from(rows);
        }
        self.outlets
            .take(made, &self.program.from, tally, &mut self.counts)
            .map_err(|error| unwritable(&error))?;
        held.append(&mut made.held);
        self.held_bytes += mem::take(&mut made.held_bytes);
        if self.held_bytes > HELD_BYTES_MAX {
            let message = format!(
                "{}: to sort, dedupe, group or look up its rows takes more than the limit of {} GiB",
                tally.label,
                HELD_BYTES_MAX >> 30
            );
            return Err(Problem::new(
                Code::DataLimit,
                message,
                "split the input, or drop fields with an earlier `map`",
            ));
        }
        Ok(())
    }
}

/// Does what needed all of a stage's rows.
fn close<'h>(
    stage: &Stage,
    workers: Vec<Worker<'h>>,
    mut held: Vec<HeldRow<'h>>,
    tally: &Tally,
    herd: &'h Herd,
) -> Result<Vec<HeldRow<'h>>, Problem> {
    match &stage.end {
        End::Write(_) => {}
        End::Hold { then, .. } => held::arrange(&mut held, *then),
        End::Group { totals, .. } => {
            let mut each = workers.into_iter().map(|worker| worker.kept.groups);
            let mut all: Groups<'h> = each.next().unwrap_or_default();
            each.try_for_each(|more| all.merge(more, totals))
                .map_err(|(origin, fault)| tally.place(origin, fault))?;
            held = all.into_rows(totals.len(), &herd.get());
        }
    }
    Ok(held)
}
