//! Which departures from the letter of the ISA a search accepts. `docs/rules.md` gives the reason for each.

use crate::{Assumption, Options};
use scopewise_program::{Entitled, Semantics};

/// The rules that the search applies. Those that change what an instruction does are in [`Semantics`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    /// Writes of one value do not race with each other.
    pub(crate) same_value_writes: bool,
    /// Nor do those that threads of a block make with one instruction, unless their values are known to differ.
    pub(crate) replicated_writes: bool,
    /// A read does not race with a write whose value depends on it.
    pub(crate) dependent_writes: bool,
    /// Volatile accesses that carry data race, although PTX takes them for atomics.
    pub(crate) volatile_races: bool,
    /// Whose shuffles and votes order memory.
    pub(crate) ordering_collectives: Entitled,
    /// A vendor's fence is also a barrier for the lanes of its wavefront.
    pub(crate) lanes_in_step: bool,
    /// An mbarrier whose scope is promoted to the cluster publishes ordinary writes there too.
    pub(crate) promoted_mbarriers_publish: bool,
    /// A thread may skip an aligned barrier if it only stores its result and leaves.
    pub(crate) store_and_leave: bool,
    /// `elect` chooses the lowest lane.
    pub(crate) lowest_lane_leads: bool,
    /// The last thread may drop out of an mbarrier.
    pub(crate) last_drop: bool,
}

impl Options {
    pub(crate) fn rules(&self) -> Rules {
        let lenient = !self.strict;
        Rules {
            same_value_writes: lenient || self.assumes(Assumption::SameValueWrites),
            replicated_writes: self.assumes(Assumption::ReplicatedWrites),
            dependent_writes: lenient,
            volatile_races: !self.assumes(Assumption::VolatileAtomics),
            ordering_collectives: self.entitled(Assumption::OrderingCollectives),
            lanes_in_step: lenient,
            promoted_mbarriers_publish: self.assumes(Assumption::ClusterMbarriers),
            store_and_leave: lenient,
            lowest_lane_leads: lenient,
            last_drop: lenient,
        }
    }

    pub(crate) fn semantics(&self) -> Semantics {
        let lenient = !self.strict;
        Semantics {
            whole_vectors: self.entitled(Assumption::WholeVectors),
            cluster_mbarriers: lenient || self.assumes(Assumption::ClusterMbarriers),
            validated_reads: lenient,
            patient_watchdogs: lenient,
            checked_tokens: true,
            ..Semantics::default()
        }
    }

    fn entitled(&self, assumption: Assumption) -> Entitled {
        match (self.assumes(assumption), self.strict) {
            (true, _) => Entitled::Everybody,
            (false, false) => Entitled::Vendor,
            (false, true) => Entitled::Nobody,
        }
    }
}
