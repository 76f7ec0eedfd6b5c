//! Advice must hold beyond the launch, the arguments and the data that it was found with.

use super::{assert_edits, listed};
use crate::Project;
use serde_json::Value;
use xtask::{read, root};

/// The report on a kernel of `tests/remedy/advice.cu`, which `options` start with.
fn advise(command: &str, options: &str) -> Value {
    let file = root().join("tests/remedy/advice.ptx");
    Project::new().advise(command, file.to_str().unwrap(), &format!("--kernel {options}"))
}

/// `advice.cu:7`, for the line of this name.
fn line(name: &str) -> String {
    let source = read(&root().join("tests/remedy/advice.cu")).unwrap();
    format!("advice.cu:{}", 1 + source.lines().position(|line| line.ends_with(&format!("// <- {name}"))).unwrap())
}

#[track_caller]
fn assert_refused(options: &str, note: &str) {
    let report = advise("fix", options);
    assert_eq!((&report["verdict"], listed(&report, "edits").len()), (&"fault".into(), 0), "{options}: {report:#}");
    assert!(report["notes"].to_string().contains(note), "{options}: {report:#}");
}

#[track_caller]
fn assert_all_stays(options: &str, reason: &str) {
    let report = advise("relax", options);
    assert_edits(&report, &[]);
    assert!(listed(&report, "kept").iter().any(|it| it.contains(reason)), "{options}: {report:#}");
}

#[test]
fn a_barrier_is_weakened_only_if_the_indices_show_that_it_can_be() {
    for kernel in
        ["radix4", "row_of_argument --arg buf --arg 16", "far_threads", "shift --arg buf --arg 0", "reverse_in_place"]
    {
        assert_all_stays(&format!("{kernel} --grid 2 --block 64"), "with another block size, other arguments or");
    }
    assert_edits(&advise("relax", "row_of_16 --block 64"), &["width 16: replace this barrier with `__syncwarp()`"]);
    assert_edits(&advise("relax", "own_word --block 64"), &["hands nothing over: remove this barrier"]);
}

#[test]
fn a_scope_is_narrowed_only_if_no_other_block_can_use_the_word() {
    for kernel in [
        "scatter --arg buf:i32:256=iota --arg buf",
        "shards",
        "strided_counters --arg buf --arg 1",
        "overlapping_bins --arg buf:i32:128=iota --arg buf",
    ] {
        assert_all_stays(&format!("{kernel} --grid 2 --block 64"), "another block may use the same word");
    }
    assert_edits(&advise("relax", "own_bins --grid 2 --block 64"), &["bins of the block: narrow this atomic to block"]);
}

#[test]
fn an_order_that_other_arguments_need_stays() {
    assert_all_stays("hand_over --grid 2 --block 1 --arg buf --arg buf --arg buf --arg 0", "it may publish");
}

#[test]
fn no_barrier_goes_under_a_guard_that_only_some_threads_may_pass() {
    for (kernel, guard) in [
        ("guard --arg buf --arg buf --arg 1024", "guard by an argument"),
        ("guard --arg buf --arg buf --arg 100", "guard by an argument"),
        ("last_guard --arg buf --arg 1024", "guard to the end"),
        ("data_guard --arg buf:i32:1024=iota --arg buf", "guard by data"),
    ] {
        let note = format!("under the condition at {}, since it may hold for only some threads: split", line(guard));
        assert_refused(&format!("{kernel} --grid 2 --block 64"), &note);
    }
    assert_edits(
        &advise("fix", "block_guard --block 64 --arg buf --arg buf --arg 8"),
        &["under a guard of the block: add `__syncthreads()`"],
    );
    assert_edits(
        &advise("fix", "warp_guard --block 64 --arg buf --arg 8"),
        &["under a guard of the warp: add `__syncwarp()`"],
    );
}

#[test]
fn no_barrier_goes_in_a_loop_that_some_threads_may_leave_first() {
    assert_refused("stride --block 64 --arg buf --arg 256", &format!("in the loop at {}", line("laps by thread")));
    assert_edits(
        &advise("fix", "same_laps --block 64 --arg buf --arg 256"),
        &["starts a lap: add `__syncwarp()`", "reads in a lap: add `__syncwarp()`"],
    );
    let report = advise("fix", "agreed_laps --block 64 --arg buf:i32:1=2 --arg buf");
    assert_edits(&report, &["starts an agreed lap: add `__syncthreads()`"]);
}

#[test]
fn a_warp_gets_its_barrier_although_another_warp_parts() {
    let file = root().join("tests/kernels/tma_lane_arrives.bad.ptx");
    let report = Project::new().advise("fix", file.to_str().unwrap(), "--block 160 --arg buf:i32:640=iota");
    let edits = listed(&report, "edits");
    assert!(edits.len() == 1 && edits[0].contains("add `__syncwarp()`"), "{edits:#?}");
}

#[test]
fn a_new_barrier_is_as_wide_as_other_arguments_need() {
    let report = advise("fix", "unsynchronised_row --block 64 --arg buf --arg 16");
    assert_edits(&report, &["reads its row: add `__syncthreads()`"]);
}

#[test]
fn a_cooperative_launch_gets_the_barrier_of_the_grid() {
    let add = "add `cooperative_groups::this_grid().sync()` before this statement";
    assert_edits(&advise("fix", "grid_sum --grid 2 --block 1 --cooperative"), &[&format!("reads the sum: {add}")]);
    let report = advise("fix", "grid_exchange --grid 2 --block 4 --cooperative");
    assert_edits(&report, &[&format!("reads another block's: {add}")]);
    assert_refused("grid_exchange --grid 2 --block 4", "`grid.sync()` without `--cooperative`");
    assert_refused("grid_return --grid 2 --block 4 --cooperative --arg buf --arg buf --arg 8", "only some threads");
}

#[test]
fn data_is_not_made_atomic() {
    assert_refused("reset_maximum --grid 2 --block 1", "making data atomic");
    assert_refused("volatile_sum --grid 2 --block 1", "making data atomic");
}

#[test]
fn a_lost_write_is_not_hidden() {
    let lost = "is overwritten before anything reads it";
    assert_refused("two_stages --block 2 --arg buf --arg buf --arg 4", lost);
    assert_refused("early_refill --block 2", lost);
    assert_refused("early_refill_at_mbarrier --block 2", lost);
    assert_refused("shared_count --block 64", "several threads update one word");
    let edits = listed(&advise("fix", "three_stages --block 2 --arg buf --arg buf --arg 4"), "edits");
    assert!(edits.len() == 1 && edits[0].contains("cp.async.wait_all"), "{edits:#?}");
}
