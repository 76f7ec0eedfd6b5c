//! The test kernel: who is who, when each instance starts, and the stress around it.
//!
//! Nothing here may order the accesses under test. The threads of an instance are only brought close in time, with
//! relaxed accesses and clocks, and every wait has a bound.

use super::{locate, open, result, test_kernel, thread};
use crate::layout::{CONTROL_BYTES, multiplier};
use crate::plan::{Footprint, Plan, Seat};
use scopewise_litmus::Column;

/// The role of a lane that has no thread of the test.
const NOBODY: u32 = u32::MAX;
/// How often a warp looks for the rest of its crew before it goes on alone.
const MEETING_POLLS: u32 = 1 << 12;
/// How often it looks at a clock. More than the longest wait that the parameters allow needs.
const CLOCK_POLLS: u32 = 1 << 14;
const STRESS_POLLS: u32 = 1 << 10;
/// The time that a crew's warps get to be launched, in nanoseconds.
const LEAD: u32 = 2500;

struct Kernel<'a> {
    plan: &'a Plan,
    gpu: u32,
    footprint: Footprint,
    /// The locations in this GPU's shared memory, each with the thread that looks after it.
    shared: Vec<(usize, usize)>,
    /// The scope of control memory.
    scope: &'static str,
    out: &'a mut String,
}

pub fn generate(plan: &Plan, gpu: u32, out: &mut String) {
    let footprint = plan.footprints[gpu as usize];
    let cluster = if footprint.blocks > 1 { format!("\n.reqnctapercluster {}", footprint.blocks) } else { "".into() };
    open(plan, &test_kernel(gpu), &format!(".maxntid 1024{cluster}"), out);
    let kept = (0..plan.test.locations.len()).filter_map(|location| Some((location, plan.keeper(location)?)));
    let shared = kept.filter(|&(_, keeper)| plan.seated(gpu).any(|(thread, _)| thread == keeper)).collect();
    let scope = if plan.spans_devices() { "sys" } else { "gpu" };
    let mut kernel = Kernel { plan, gpu, footprint, shared, scope, out };
    kernel.take_seat();
    kernel.agree_on_start();
    kernel.iterate();
    kernel.stress();
    emit!(out, "}}\n");
}

impl Kernel<'_> {
    /// Whether the warps of a block, idle ones too, go from one iteration to the next together.
    fn in_lockstep(&self) -> bool {
        let has_barrier = |thread| self.plan.barriers.keys().any(|at| at.0 == thread);
        !self.shared.is_empty() || self.plan.seated(self.gpu).any(|(thread, _)| has_barrier(thread))
    }

    fn step_together(&mut self) {
        if self.footprint.blocks > 1 && self.in_lockstep() {
            emit!(self.out, "  barrier.cluster.arrive;\n  barrier.cluster.wait;");
        } else if self.in_lockstep() {
            emit!(self.out, "  barrier.sync 0;");
        }
    }

    /// Works out the crew and the role. Which blocks and warps make a crew changes with the seed.
    fn take_seat(&mut self) {
        let (plan, Footprint { clusters, blocks, warps }) = (self.plan, self.footprint);
        let (width, locations) = (plan.width, plan.test.locations.len());
        let (teams_shuffle, warps_shuffle) = (multiplier(locations + self.gpu as usize), multiplier(64));
        emit!(
            self.out,
            "  .reg .u32 %lane, %warp, %unit, %seat, %team, %crew, %own, %role, %party, %uses, %sink;
  .reg .u32 %iteration, %until_meeting, %due, %delay, %random, %polls, %now;
  .reg .u64 %flags;
  mov.u32 %sink, 0;
  mov.u32 %t, %tid.x;
  and.b32 %lane, %t, 31;
  shr.u32 %warp, %t, 5;
  mov.u32 %unit, %ctaid.x;
  rem.u32 %u, %unit, {blocks};
  div.u32 %unit, %unit, {blocks};
  div.u32 %seat, %unit, %teams;
  setp.ge.u32 %p, %seat, {clusters};
  @%p bra STRESS;
  mul.lo.u32 %t, %seed, {teams_shuffle};
  mad.lo.u32 %t, %t, %seat, %t;
  mad.hi.u32 %team, %t, %teams, %unit;
  rem.u32 %team, %team, %teams;
  mad.lo.u32 %seat, %seat, {blocks}, %u;
  div.u32 %t, %warp, %warps;
  mad.lo.u32 %seat, %seat, {warps}, %t;
  mul.lo.u32 %t, %seed, {warps_shuffle};
  mad.lo.u32 %t, %t, %seat, %t;
  mad.hi.u32 %warp, %t, %warps, %warp;
  rem.u32 %warp, %warp, %warps;
  mad.lo.u32 %crew, %team, %warps, %warp;
  rem.u32 %own, %lane, {width};
  mad.lo.u32 %instance, %crew, {width}, %own;
  mad.lo.u32 %own, %warp, {width}, %own;
  div.u32 %u, %lane, {width};
  mov.u32 %role, {NOBODY};
  mov.u32 %party, {NOBODY};
  mov.u32 %uses, 0;"
        );
        for (thread, Seat { cluster, block, warp, lane, .. }) in plan.seated(self.gpu) {
            let used = (0..locations).filter(|&it| plan.test.threads[thread].accesses(it).next().is_some());
            let uses = used.fold(0u32, |mask, location| mask | 1 << location);
            emit!(self.out, "  setp.eq.u32 %p, %seat, {};", (cluster * blocks + block) * warps + warp);
            emit!(self.out, "  @%p mov.u32 %party, {};\n  setp.eq.and.u32 %p, %u, {lane}, %p;", plan.parties[thread]);
            emit!(self.out, "  @%p mov.u32 %role, {thread};\n  @%p mov.u32 %uses, {uses};");
        }
        if !self.in_lockstep() {
            emit!(self.out, "  setp.eq.u32 %p, %party, {NOBODY};\n  @%p bra DONE;");
        }
        for &(location, _) in &self.shared {
            emit!(self.out, "  .shared .align 4 .u32 shared{location}[1024];\n  mov.u64 %wide, shared{location};");
            emit!(self.out, "  mad.wide.u32 %address{location}, %own, 4, %wide;");
        }
        emit!(
            self.out,
            "  mul.lo.u32 %t, %role, {locations};
  shf.r.wrap.b32 %warm, %warm, %warm, %t;
  and.b32 %warm, %warm, %uses;
  bfe.u32 %t, %late, %role, 1;
  mul.lo.u32 %lag, %lag, %t;
  bfe.u32 %t, %cloggers, %role, 1;
  mul.lo.u32 %clog, %clog, %t;
  mad.lo.u32 %random, %crew, 32, %role;
  mad.lo.u32 %random, %random, 0x9e3779b9, %seed;
  shr.u32 %t, %random, 15;
  xor.b32 %random, %random, %t;
  mad.wide.u32 %flags, %crew, {CONTROL_BYTES}, %control;
  add.u64 %flags, %flags, {CONTROL_BYTES};"
        );
    }

    /// The first warp of a crew to arrive sets the time of its first iteration.
    fn agree_on_start(&mut self) {
        emit!(
            self.out,
            "  mov.u32 %due, 0;
  setp.eq.u32 %p, %period, 0;
  @%p bra AGREED;
  mov.u32 %due, %globaltimer_lo;
  add.u32 %due, %due, {LEAD};
  rem.u32 %t, %due, %period;
  sub.u32 %due, %due, %t;
  add.u32 %due, %due, %period;
  mul.lo.u32 %t, %crew, 0x9e3779b9;
  mul.hi.u32 %t, %t, %period;
  mad.lo.u32 %due, %t, %stagger, %due;
  or.b32 %due, %due, 1;
  mov.u32 %t, 0;
  setp.eq.u32 %p, %lane, 0;
  @%p atom.relaxed.gpu.global.cas.b32 %t, [%flags+128], 0, %due;
  setp.ne.u32 %p, %t, 0;
  selp.u32 %due, %t, %due, %p;
  shfl.sync.idx.b32 %due, %due, 0, 31, 0xffffffff;
AGREED:"
        );
    }

    fn iterate(&mut self) {
        let plan = self.plan;
        emit!(self.out, "  mov.u32 %iteration, 0;\n  mov.u32 %until_meeting, 1;\nITERATION:");
        emit!(self.out, "  add.u32 %iteration, %iteration, 1;");
        locate(plan, self.out);
        for &(location, keeper) in &self.shared {
            emit!(self.out, "  setp.eq.u32 %p, %role, {keeper};");
            emit!(self.out, "  @%p st.shared.s32 [%address{location}], {};", plan.initial(location));
        }
        self.warm();
        self.step_together();
        emit!(self.out, "  setp.eq.u32 %p, %party, {NOBODY};\n  @%p bra RAN;");
        self.meet();
        self.wait();
        for (thread, _) in plan.seated(self.gpu) {
            emit!(self.out, "  setp.eq.u32 %p, %role, {thread};\n  @%p bra P{thread};");
        }
        emit!(self.out, "  bra RAN;");
        for (thread, _) in plan.seated(self.gpu) {
            emit!(self.out, "P{thread}:");
            self.clog(thread);
            thread::generate(plan, thread, self.out);
            emit!(self.out, "  bra RAN;");
        }
        emit!(self.out, "RAN:\n  bar.warp.sync 0xffffffff;");
        self.step_together();
        for &(location, keeper) in &self.shared {
            if let Some(row) = plan.test.columns.iter().position(|&column| column == Column::Location(location)) {
                emit!(self.out, "  setp.eq.u32 %p, %role, {keeper};\n  @%p ld.shared.u32 %t, [%address{location}];");
                emit!(self.out, "  @%p st.global.u32 {}, %t;", result(plan, row));
            }
        }
        emit!(
            self.out,
            "  mad.lo.u32 %instance, %crews, {width}, %instance;
  setp.lt.u32 %p, %iteration, %iterations;
  @%p bra ITERATION;
  mov.u32 %t, %tid.x;
  setp.eq.u32 %p, %t, 0;
  @%p red.relaxed.gpu.global.add.u32 [%control+{done}], 1;
DONE:
  // Keeps every load alive. The scratch memory's contents mean nothing.
  mov.u32 %t, %ctaid.x;
  mad.wide.u32 %wide, %t, 128, %scratch{gpu};
  st.relaxed.gpu.global.u32 [%wide], %sink;
  ret;",
            width = plan.width,
            done = 4 * self.gpu,
            gpu = self.gpu,
        );
    }

    /// Reads locations ahead of time, so that the caches on the way hold copies that can go stale.
    fn warm(&mut self) {
        emit!(self.out, "  setp.eq.u32 %p, %warm, 0;\n  @%p bra WARM;");
        let global = || (0..self.plan.test.locations.len()).filter(|&location| self.plan.keeper(location).is_none());
        for location in global() {
            emit!(self.out, "  .reg .u32 %warm{location};\n  and.b32 %warm{location}, %warm, {};", 1u32 << location);
            emit!(self.out, "  setp.ne.u32 %p, %warm{location}, 0;");
            emit!(self.out, "  @%p ld.global.ca.u32 %warm{location}, [%address{location}];");
        }
        for location in global() {
            emit!(self.out, "  xor.b32 %sink, %sink, %warm{location};");
        }
        emit!(self.out, "WARM:");
    }

    /// Every so many iterations, announces this one and waits for the other parties to do so.
    fn meet(&mut self) {
        let (scope, parties) = (self.scope, self.plan.party_count());
        emit!(
            self.out,
            "  setp.eq.u32 %p, %meet, 0;
  @%p bra MET;
  sub.u32 %until_meeting, %until_meeting, 1;
  setp.ne.u32 %p, %until_meeting, 0;
  @%p bra MET;
  mov.u32 %until_meeting, %meet;
  mad.wide.u32 %wide, %lane, 4, %flags;
  setp.eq.u32 %p, %lane, %party;
  @%p st.relaxed.{scope}.global.u32 [%wide], %iteration;
  setp.lt.and.u32 %q, %lane, {parties}, !%p;
  mov.u32 %polls, {MEETING_POLLS};
MEET:
  mov.u32 %t, %iteration;
  @%q ld.relaxed.{scope}.global.u32 %t, [%wide];
  setp.ge.u32 %p, %t, %iteration;
  vote.sync.all.pred %p, %p, 0xffffffff;
  @%p bra MET;
  sub.u32 %polls, %polls, 1;
  setp.ne.u32 %p, %polls, 0;
  @%p bra MEET;
  // Somebody is not running. Go on alone, and let nobody wait for this warp.
  mov.u32 %meet, 0;
  setp.eq.u32 %p, %lane, %party;
  @%p st.relaxed.{scope}.global.u32 [%wide], 0xffffffff;
MET:"
        );
    }

    /// Waits until the iteration is due by the clock that the whole GPU shares, and then for this thread's own delay.
    fn wait(&mut self) {
        emit!(
            self.out,
            "  mad.lo.u32 %random, %random, 747796405, 2891336453;
  mad.hi.u32 %delay, %random, %jitter, %lag;
  setp.eq.u32 %p, %period, 0;
  @%p bra DUE;
  mov.u32 %polls, {CLOCK_POLLS};
EARLY:
  mov.u32 %now, %globaltimer_lo;
  sub.u32 %t, %now, %due;
  sub.u32 %polls, %polls, 1;
  setp.lt.s32 %p, %t, 0;
  setp.ne.and.u32 %p, %polls, 0, %p;
  @%p bra EARLY;
  add.u32 %due, %due, %period;
DUE:
  setp.eq.u32 %p, %delay, 0;
  @%p bra DELAYED;
  mov.u32 %polls, {CLOCK_POLLS};
  mov.u32 %u, %clock;
DELAY:
  mov.u32 %now, %clock;
  sub.u32 %t, %now, %u;
  sub.u32 %polls, %polls, 1;
  setp.lt.u32 %p, %t, %delay;
  setp.ne.and.u32 %p, %polls, 0, %p;
  @%p bra DELAY;
DELAYED:"
        );
    }

    /// Queues accesses to the spare word beside a thread's first location, for its later accesses to overtake.
    fn clog(&mut self, thread: usize) {
        let mut locations = self.plan.test.threads[thread].instructions.iter().filter_map(|it| it.operation.location());
        let Some(first) = locations.find(|&location| self.plan.keeper(location).is_none()) else { return };
        let spare = format!("[%address{first}+4]");
        emit!(
            self.out,
            "  setp.eq.u32 %p, %clog, 0;
  @%p bra CLOGGED{thread};
  mov.u32 %polls, %clog;
CLOG{thread}:
  .pragma \"nounroll\";
  setp.eq.u32 %p, %clog_op, 0;
  @%p st.relaxed.gpu.global.u32 {spare}, %polls;
  setp.eq.u32 %p, %clog_op, 1;
  @%p red.relaxed.gpu.global.add.u32 {spare}, %polls;
  setp.eq.u32 %p, %clog_op, 2;
  @%p red.relaxed.gpu.global.inc.u32 {spare}, %polls;
  sub.u32 %polls, %polls, 1;
  setp.ne.u32 %p, %polls, 0;
  @%p bra CLOG{thread};
CLOGGED{thread}:"
        );
    }

    /// The blocks that have no team hammer a few lines, until those that have one are done.
    fn stress(&mut self) {
        let (gpu, busy) = (self.gpu, self.busy_blocks());
        emit!(
            self.out,
            "STRESS:
  mad.lo.u32 %random, %unit, 32, %warp;
  mul.lo.u32 %random, %random, 0x9e3779b9;
  mov.u32 %polls, {STRESS_POLLS};
  mul.lo.u32 %due, %teams, {busy};
HAMMER:"
        );
        for index in 0..8 {
            emit!(
                self.out,
                "  .reg .u32 %noise{index};
  mad.lo.u32 %random, %random, 747796405, 2891336453;
  mul.hi.u32 %t, %random, %stress_lines;
  mad.lo.u32 %t, %t, 33, %seed;
  and.b32 %t, %t, 0xffff;
  mad.lo.u32 %t, %t, 32, %lane;
  mad.wide.u32 %wide, %t, 4, %scratch{gpu};
  mov.u32 %noise{index}, 0;
  setp.eq.u32 %p, %stress_op, 0;
  @%p st.relaxed.gpu.global.u32 [%wide], %polls;
  setp.eq.u32 %p, %stress_op, 1;
  @%p red.relaxed.gpu.global.add.u32 [%wide], %polls;
  setp.eq.u32 %p, %stress_op, 2;
  @%p ld.relaxed.gpu.global.u32 %noise{index}, [%wide];"
            );
        }
        emit!(self.out, "  ld.relaxed.gpu.global.u32 %t, [%control+{}];", 4 * gpu);
        for index in 0..8 {
            emit!(self.out, "  xor.b32 %sink, %sink, %noise{index};");
        }
        emit!(
            self.out,
            "  sub.u32 %polls, %polls, 1;
  setp.lt.u32 %p, %t, %due;
  setp.ne.and.u32 %p, %polls, 0, %p;
  @%p bra HAMMER;
  bra DONE;"
        );
    }

    /// The blocks of a team that report when they are done.
    fn busy_blocks(&self) -> u32 {
        if self.in_lockstep() {
            return self.footprint.clusters * self.footprint.blocks;
        }
        self.plan.seated(self.gpu).filter(|(_, seat)| seat.warp == 0 && seat.lane == 0).count() as u32
    }
}
