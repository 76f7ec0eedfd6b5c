//! Pointers that leave the thread or the block whose memory they point into. Elsewhere they mean the user's own.

use crate::search::Search;
use scopewise_program::memory::{LOCAL_WINDOW, RANK_SHIFT, SHARED_WINDOW, is_local, is_shared};
use scopewise_program::{Operation, Request, ThreadId};

const LOCAL: &str =
    "a pointer into a thread's local memory is put where other threads can read it, which is not modelled";
const LOCAL_HELP: &str = "no other thread can use such a pointer; keep what it points to in shared or global memory";
const SHARED: &str = "a pointer into shared memory that is put in global memory is used only by its own block";

impl Search<'_> {
    /// Looks at what `request` would write. A number is not told from a pointer, so it must point into a variable.
    pub(crate) fn watch_for_escape(&mut self, thread: ThreadId, request: &Request) {
        let (Operation::Store(data) | Operation::Update { value: data, .. }) = request.operation else { return };
        for value in (0..usize::from(request.access.bytes / 8)).map(|half| data.half(half)).filter(|it| it.unknown == 0)
        {
            if is_local(value.bits) && self.program.launch(thread).code.has_local((value.bits - LOCAL_WINDOW) as u32, 1)
            {
                let step = self.step(thread, self.agents[thread].thread.pc(), "stores it".into());
                self.gap(LOCAL.into(), vec![step], LOCAL_HELP);
            } else if value.bits >> RANK_SHIFT == SHARED_WINDOW >> RANK_SHIFT
                && !is_shared(request.address)
                && self.program.region(value.bits, 1).is_some()
            {
                self.assume(SHARED);
            }
        }
    }
}
