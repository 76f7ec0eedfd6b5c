//! The tally kernel: counts each instance's outcome, and resets its locations and the control memory.
//!
//! The lanes of a warp that saw one outcome count it once, in shared memory; a block adds its counts to the table at
//! the end. An outcome's values are written by whoever claims its slot, and only the host reads them.

use super::{TALLY_KERNEL, locate, open, result};
use crate::layout::{CONTROL_BYTES, TALLY_THREADS};
use crate::plan::Plan;
use crate::tally::{COUNTS_AT, SLOTS, UNFINISHED, UNRECORDED, VALUES_AT};
use scopewise_litmus::Column;

/// How many slots an outcome may try.
const PROBES: u32 = 64;

pub fn generate(plan: &Plan, out: &mut String) {
    open(plan, TALLY_KERNEL, &format!(".maxntid {TALLY_THREADS}"), out);
    start(out);
    emit!(
        out,
        "NEXT:
  setp.lt.u32 %p, %instance, %instances;
  vote.sync.ballot.b32 %lanes, %p, %lanes;
  @!%p bra FLUSH;"
    );
    locate(plan, out);
    read_and_reset(plan, out);
    count(plan, out);
    emit!(out, "COUNTED:\n  add.u32 %instance, %instance, %step;\n  bra NEXT;");
    flush(out);
}

fn start(out: &mut String) {
    emit!(
        out,
        "  .shared .align 8 .u64 keys[{SLOTS}];
  .shared .align 4 .u32 counts[{all}];
  .reg .u32 %own, %size, %step, %lanes, %same, %slot, %probes, %gave_up, %keys, %counts;
  .reg .u64 %key, %found;
  mov.u32 %keys, keys;
  mov.u32 %counts, counts;
  mov.u32 %own, %tid.x;
  mov.u32 %size, %ntid.x;
  mov.u32 %t, %ctaid.x;
  mad.lo.u32 %instance, %t, %size, %own;
  mov.u32 %t, %nctaid.x;
  mul.lo.u32 %step, %t, %size;
  mov.u32 %slot, %own;
LOAD:
  mad.lo.u32 %t, %slot, 4, %counts;
  st.shared.u32 [%t], 0;
  setp.lt.u32 %p, %slot, {SLOTS};
  mad.wide.u32 %wide, %slot, 8, %table;
  @%p ld.relaxed.gpu.global.u64 %key, [%wide];
  mad.lo.u32 %t, %slot, 8, %keys;
  @%p st.shared.u64 [%t], %key;
  add.u32 %slot, %slot, %size;
  setp.lt.u32 %p, %slot, {all};
  @%p bra LOAD;
  mov.u32 %t, %instance;
  mad.lo.u32 %u, %crews, {control}, {control};
CLEAR:
  setp.lt.u32 %p, %t, %u;
  mad.wide.u32 %wide, %t, 16, %control;
  @%p st.global.v4.u32 [%wide], {{0, 0, 0, 0}};
  add.u32 %t, %t, %step;
  @%p bra CLEAR;
  barrier.sync 0;
  mov.u32 %lanes, 0xffffffff;",
        all = SLOTS + 2,
        control = CONTROL_BYTES / 16,
    );
}

fn read_and_reset(plan: &Plan, out: &mut String) {
    for (row, &column) in plan.test.columns.iter().enumerate() {
        let source = match column {
            Column::Location(location) if plan.keeper(location).is_none() => format!("[%address{location}]"),
            _ => result(plan, row),
        };
        emit!(out, "  .reg .u32 %value{row};\n  ld.global.u32 %value{row}, {source};");
    }
    emit!(out, "  mov.u32 %gave_up, 0;");
    for row in plan.spinners.iter().filter_map(|&thread| plan.spin_row(thread)) {
        emit!(out, "  ld.global.u32 %t, {};\n  or.b32 %gave_up, %gave_up, %t;", result(plan, row));
    }
    for location in (0..plan.test.locations.len()).filter(|&location| plan.keeper(location).is_none()) {
        emit!(out, "  st.global.s32 [%address{location}], {};", plan.initial(location));
    }
    emit!(out, "  setp.eq.u32 %p, %counting, 0;\n  @%p bra COUNTED;");
}

/// A fingerprint is odd, so that 0 can mark a free slot and 2 an unfinished instance.
fn count(plan: &Plan, out: &mut String) {
    let columns = plan.test.columns.len();
    emit!(out, "  mov.u64 %key, 0x2545f4914f6cdd1d;");
    for row in 0..columns {
        emit!(
            out,
            "  cvt.u64.u32 %wide, %value{row};
  xor.b64 %key, %key, %wide;
  mul.lo.u64 %key, %key, 0x9e3779b97f4a7c15;
  shr.u64 %wide, %key, 29;
  xor.b64 %key, %key, %wide;
  mul.lo.u64 %key, %key, 0x3f58476d1ce4e5b9;
  shr.u64 %wide, %key, 32;
  xor.b64 %key, %key, %wide;"
        );
    }
    emit!(
        out,
        "  or.b64 %key, %key, 1;
  setp.ne.u32 %q, %gave_up, 0;
  selp.u64 %key, 2, %key, %q;
  match.any.sync.b64 %same, %key, %lanes;
  mov.u32 %t, %lanemask_lt;
  and.b32 %t, %t, %same;
  setp.ne.u32 %p, %t, 0;
  @%p bra COUNTED;
  mov.u32 %slot, {UNFINISHED};
  @%q bra ADD;
  shr.u64 %wide, %key, 40;
  cvt.u32.u64 %slot, %wide;
  mov.u32 %probes, {PROBES};
PROBE:
  rem.u32 %slot, %slot, {SLOTS};
  mad.lo.u32 %u, %slot, 8, %keys;
  ld.relaxed.cta.shared.u64 %found, [%u];
  setp.ne.u64 %p, %found, 0;
  @%p bra COMPARE;
  mad.wide.u32 %wide, %slot, 8, %table;
  atom.relaxed.gpu.global.cas.b64 %found, [%wide], 0, %key;
  setp.eq.u64 %p, %found, 0;
  @%p mov.u64 %found, %key;
  st.relaxed.cta.shared.u64 [%u], %found;
  mad.wide.u32 %wide, %slot, {}, %table;",
        4 * columns
    );
    for row in 0..columns {
        emit!(out, "  @%p st.global.u32 [%wide+{}], %value{row};", VALUES_AT + 4 * row);
    }
    emit!(
        out,
        "COMPARE:
  setp.eq.u64 %p, %found, %key;
  @%p bra ADD;
  add.u32 %slot, %slot, 1;
  sub.u32 %probes, %probes, 1;
  setp.ne.u32 %p, %probes, 0;
  @%p bra PROBE;
  mov.u32 %slot, {UNRECORDED};
ADD:
  popc.b32 %t, %same;
  mad.lo.u32 %u, %slot, 4, %counts;
  red.relaxed.cta.shared.add.u32 [%u], %t;"
    );
}

fn flush(out: &mut String) {
    emit!(
        out,
        "FLUSH:
  barrier.sync 0;
STORE:
  mad.lo.u32 %u, %own, 4, %counts;
  ld.shared.u32 %t, [%u];
  setp.ne.u32 %p, %t, 0;
  cvt.u64.u32 %found, %t;
  mad.wide.u32 %wide, %own, 8, %table;
  @%p red.relaxed.gpu.global.add.u64 [%wide+{COUNTS_AT}], %found;
  add.u32 %own, %own, %size;
  setp.lt.u32 %p, %own, {};
  @%p bra STORE;
  ret;
}}",
        SLOTS + 2
    );
}
