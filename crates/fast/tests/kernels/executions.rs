//! What a fault's execution shows: its events, its edges, and where the ordering breaks.

use crate::search;

/// The edges and what is missing, with each event as `BLOCK.THREAD OPCODE`.
#[track_caller]
fn expect(grid: u32, block: u32, body: &str, expected: &[&str]) {
    let findings = search(grid, block, body);
    let (fault, execution) = (&findings.faults[0], &findings.faults[0].execution);
    let name = |event: usize| {
        let (event, actor) = (&execution.events[event], &execution.actors[execution.events[event].actor]);
        let copy = if actor.asynchronous { " async" } else { "" };
        format!("{}.{}{copy} {}", actor.placement.cta, actor.placement.index, event.step.site.opcode)
    };
    let edges = execution.edges.iter().map(|edge| format!("{} {:?} {}", name(edge.from), edge.relation, name(edge.to)));
    let missing = execution.missing.iter().map(|missing| format!("{} lacks {:?}", name(missing.event), missing.lack));
    assert_eq!(edges.chain(missing).collect::<Vec<_>>(), expected);
    for event in &execution.events {
        assert!(event.number.is_none_or(|number| fault.steps[number - 1] == event.step));
    }
    assert_eq!(execution.events.iter().filter(|event| event.is_culprit).count(), fault.culprits.len());
}

fn message_passing(store: &str, load: &str) -> String {
    format!(
        "@!%lead bra wait; st.u32 [y], 1; {store} [z], 1; ret;
        wait: {load} %r0, [z]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait; ld.u32 %r1, [y]; st.u32 [x], %r1;"
    )
}

#[test]
fn the_break_in_a_hand_off_is_where_the_release_or_the_acquire_should_be() {
    let race = "0.0 st.u32 Unordered 1.0 ld.u32";
    let (flag, lack) =
        ("0.0 st.relaxed.gpu.u32 ReadsFrom 1.0 ld.acquire.gpu.u32", "0.0 st.relaxed.gpu.u32 lacks Release");
    expect(2, 1, &message_passing("st.relaxed.gpu.u32", "ld.acquire.gpu.u32"), &[flag, race, lack]);
    let (flag, lack) =
        ("0.0 st.release.gpu.u32 ReadsFrom 1.0 ld.relaxed.gpu.u32", "1.0 ld.relaxed.gpu.u32 lacks Acquire");
    expect(2, 1, &message_passing("st.release.gpu.u32", "ld.relaxed.gpu.u32"), &[flag, race, lack]);
    let flag = "0.0 st.relaxed.gpu.u32 ReadsFrom 1.0 ld.acquire.gpu.u32";
    let lack = "0.0 st.relaxed.gpu.u32 lacks ReleaseScope(Cta, Gpu)";
    expect(2, 1, &message_passing("fence.acq_rel.cta; st.relaxed.gpu.u32", "ld.acquire.gpu.u32"), &[flag, race, lack]);
}

#[test]
fn a_release_and_an_acquire_synchronise_only_within_their_scopes() {
    let failing = |store| message_passing(store, "ld.acquire.gpu.u32") + "trap;";
    expect(2, 1, &failing("st.release.gpu.u32"), &["0.0 st.release.gpu.u32 Synchronises 1.0 ld.acquire.gpu.u32"]);
    let findings = search(2, 1, &failing("st.release.cta.u32"));
    let execution = format!("{:?}", findings.faults[0].execution);
    assert!(execution.contains("Scope(Cta, Gpu)") && !execution.contains("Synchronises"), "{execution}");
}

#[test]
fn fences_stand_in_program_order_among_the_steps() {
    let findings = search(2, 1, &message_passing("membar.gl; st.relaxed.gpu.u32", "ld.relaxed.gpu.u32"));
    let opcodes: Vec<&str> = findings.faults[0].execution.events.iter().map(|event| &*event.step.site.opcode).collect();
    assert_eq!(opcodes, ["st.u32", "membar.gl", "st.relaxed.gpu.u32", "ld.relaxed.gpu.u32", "ld.u32"]);

    let many = format!("membar.gl; {} st.relaxed.gpu.u32", "membar.cta;".repeat(9));
    let findings = search(2, 1, &message_passing(&many, "ld.relaxed.gpu.u32"));
    let events = &findings.faults[0].execution.events;
    assert_eq!((events.len(), &*events[1].step.site.opcode), (8, "membar.gl"));
}

#[test]
fn a_barrier_joins_only_the_threads_that_meet_at_it() {
    let body = "bar.sync 0; st.u32 [y], %t;";
    let race = "0.0 st.u32 Unordered 0.1 st.u32";
    expect(1, 2, body, &["0.0 bar.sync Barrier 0.1 bar.sync", race, "0.1 st.u32 lacks Barrier"]);
    expect(2, 1, body, &["0.0 st.u32 Unordered 1.0 st.u32"]);
}

#[test]
fn a_copy_has_a_column_of_its_own() {
    let body = "cp.async.ca.shared.global [%s], [%g], 4; ld.shared.u32 %r0, [%s]; st.u32 [y], %r0;";
    let expected = [
        "0.0 cp.async.ca.shared.global Issues 0.0 async cp.async.ca.shared.global",
        "0.0 async cp.async.ca.shared.global Unordered 0.0 ld.shared.u32",
        "0.0 ld.shared.u32 lacks Wait",
    ];
    expect(1, 1, body, &expected);
}

#[test]
fn a_spin_is_joined_to_the_write_that_keeps_it_going() {
    let body = "@!%lead bra wait; st.relaxed.gpu.u32 [z], 1; ret;
        wait: ld.relaxed.gpu.u32 %r0, [z]; setp.ne.u32 %p0, %r0, 2; @%p0 bra wait;";
    expect(2, 1, body, &["0.0 st.relaxed.gpu.u32 Polls 1.0 ld.relaxed.gpu.u32"]);
}
