//! Spin loops that count their tries. The counter is taken for a clock, so that a deadline need not be counted out.

use crate::search::Search;
use scopewise_program::{Data, Dep, Event, Origin, Thread};

/// How many reads a path repeats before its loop is looked at.
pub(super) const IDLE_READS: u32 = 32;
/// How many events a lap may have.
const MAX_LAP: usize = 64;

impl<'p> Search<'p> {
    /// The registers that count the laps of the loop that `start` is in, while its reads keep returning `values`.
    ///
    /// A lap may branch on them once. With two branches, one could be what keeps the other from being taken.
    pub(super) fn counters(&mut self, start: &Thread<'p>, values: &[(u64, Data)]) -> Option<u64> {
        let mask = self.lap(start, values, None)?.differences(start).filter(|&mask| mask != 0)?;
        let mut widened = start.clone();
        widened.forget(mask);
        let settles = |end: Thread| end.differences(&widened).is_some_and(|changed| changed & !mask == 0);
        [true, false].into_iter().any(|way| self.lap(&widened, values, Some(way)).is_some_and(settles)).then_some(mask)
    }

    /// Runs once round the loop, with at most one `guess`.
    fn lap(&mut self, start: &Thread<'p>, values: &[(u64, Data)], mut guess: Option<bool>) -> Option<Thread<'p>> {
        let mut copy = start.clone();
        for events in 0..MAX_LAP {
            match copy.run(&mut self.deps) {
                Event::Memory(_) if events > 0 && copy.pc() == start.pc() => return Some(copy),
                Event::Memory(request) if request.access.is_strong() => {
                    let &(_, value) = values.iter().find(|(address, _)| *address == request.address)?;
                    let quiet = request.effect(value) == scopewise_program::Effect::Read;
                    quiet.then(|| copy.complete(value, Dep::NONE, &mut self.deps))?;
                }
                Event::Fence(_) => copy.pass(&[], &mut self.deps),
                Event::Guess(Origin::Clock) => copy.decide(guess.take()?),
                _ => return None,
            }
        }
        None
    }
}
