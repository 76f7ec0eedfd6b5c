mod emulator;

use crate::parameters::Knob;
use crate::{Error, Parameters, Plan, Tally, tally};
use emulator::Machine;
use scopewise_litmus::Test;

fn plan(text: &str) -> Result<Plan, String> {
    Plan::new(&Test::parse(&format!("PTX t\n{text}")).unwrap()).map_err(|error| error.to_string())
}

/// Two rounds, and how many instances they have.
fn emulate(text: &str, parameters: &str) -> (Tally, u64) {
    let plan = plan(text).unwrap();
    let layout = plan.layout(&parameters.parse().unwrap(), 132);
    (Machine::new(&plan).rounds(&layout, &[0x1234_5678, 0xfedc_ba98]), 2 * u64::from(layout.instances))
}

fn only(outcome: &[i64], count: u64) -> Tally {
    Tally { outcomes: [(outcome.to_vec(), count)].into(), ..Tally::default() }
}

#[test]
fn every_thread_of_every_instance_runs_once_on_memory_that_was_reset() {
    let test = "{ x=5; y=-9; P2:r1=-7; }
        P0@warp 0,cta 0 | P1@warp 0,cta 0 | P2@cta 0       | P3@cta 1        ;
        red.add x, 1    | red.add x, 10   | red.add x, 100 | red.sub x, -1000 ;
        red.add y, 1    |                 |                | red.add y, 2     ;
        locations [x; y; P2:r1]";
    for parameters in
        ["sms=6,threads=32,warps=1,iterations=3", "sms=4,threads=32,warps=3,iterations=2,odd=5,clog=2,warm=6"]
    {
        let (tally, instances) = emulate(test, parameters);
        assert_eq!(tally, only(&[1116, -6, -7], instances), "{parameters}");
    }
}

#[test]
fn shared_locations_are_reset_and_read_in_every_iteration() {
    let test = "{ x=5 @ shared; } P0@cta 0 | P1@cta 0 | P2; red.add x, 1 | red.add x, 10 | st y, 3; locations [x; y]";
    let (tally, instances) = emulate(test, "sms=2,threads=32,warps=2,iterations=3");
    assert_eq!(tally, only(&[16, 3], instances));
}

#[test]
fn a_cpu_thread_and_a_gpu_thread_agree_on_where_an_instance_lives() {
    let test = "{ x=1; y=2; } P0@cpu | P1; atom.sys.add r0, x, 2 | ld r0, x; st y, r0 | ld r1, y;
        locations [P0:r0; P1:r0; P1:r1; x]";
    let (tally, instances) = emulate(test, "warps=1,iterations=5,meet=64,even=2,odd=3");
    assert_eq!(tally, only(&[1, 3, 1, 3], instances));
}

#[test]
fn an_instance_that_gives_up_a_loop_has_no_outcome() {
    let test = "{} P0; L: add r0, r0, 1; st x, r0; blt r0, 4, L; locations [x]";
    let (tally, instances) = emulate(test, "sms=1,threads=32,warps=1,iterations=2,spins=3");
    assert_eq!(tally, only(&[4], instances));
    for test in [test.to_owned(), test.replace("P0", "P0@cpu")] {
        let (tally, instances) = emulate(&test, "sms=1,threads=32,warps=1,iterations=2,spins=2");
        assert_eq!(tally, Tally { unfinished: instances, ..Tally::default() });
    }
}

#[test]
fn the_tally_is_the_histogram_of_the_results_until_the_table_is_full() {
    let plan = plan("{} P0; ld r0, x; ld r1, x; locations [P0:r0; P0:r1]").unwrap();
    let layout = plan.layout(&"threads=32,warps=1,iterations=100".parse().unwrap(), 1);
    let mut rng = fastrand::Rng::with_seed(1);
    for spread in [1, 12, 1 << 30] {
        let mut value = || rng.i64(-spread..=spread);
        let results: Vec<Vec<i64>> = (0..layout.instances).map(|_| vec![value(), value()]).collect();
        let mut expected = Tally::default();
        results.iter().for_each(|outcome| expected.add(&only(outcome, 1)));
        let tally = Machine::new(&plan).tally(&layout, &results);
        if expected.outcomes.len() < tally::SLOTS {
            assert_eq!(tally, expected);
        } else {
            assert!(tally.unrecorded > 0 && tally.instances() == expected.instances());
            assert!(tally.outcomes.iter().all(|(outcome, count)| expected.outcomes.get(outcome) == Some(count)));
        }
    }
}

#[test]
fn a_table_is_decoded_with_signed_values() {
    let mut table = vec![0; tally::table_bytes(2)];
    for (slot, count) in [(3, 1u64 << 40), (tally::SLOTS - 1, 2), (tally::UNFINISHED, 5), (tally::UNRECORDED, 6)] {
        table[tally::COUNTS_AT + 8 * slot..][..8].copy_from_slice(&count.to_le_bytes());
    }
    table[tally::VALUES_AT + 8 * 3..][..8].copy_from_slice(&[0xff, 0xff, 0xff, 0xff, 7, 0, 0, 0]);
    let outcomes = [(vec![-1, 7], 1 << 40), (vec![0, 0], 2)].into();
    assert_eq!(Tally::decode(&table, 2), Tally { outcomes, unfinished: 5, unrecorded: 6 });
}

#[test]
fn any_parameters_fit_the_buffers_and_can_be_given_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    for test in [
        "{} P0 | P1; st x, 1 | L: ld r0, y; | beq r0, 0, L; locations [x]",
        "{} P0@cpu | P1@gpu 0 | P2@gpu 1; st x, 1 | st y, 1 |; locations [x]",
        "{x @ mapped} P0@warp 0,cta 0 | P1@warp 0,cta 0 | P2@cta 0; st x, 1 | st y, 1 |; locations [x]",
    ] {
        let (plan, mut parameters) = (plan(test).unwrap(), Parameters::default());
        for _ in 0..2000 {
            parameters = parameters.mutated(&mut rng, 2, 2);
            let multiprocessors = rng.u32(1..=1024);
            let layout = plan.layout(&parameters, multiprocessors);
            let (buffers, p) = (plan.buffers(), &layout.parameters);
            assert!((1..=plan.max_instances()).contains(&layout.instances), "{p}");
            assert!(4 * (layout.instances * p[Knob::Even].max(p[Knob::Odd])) as usize <= buffers[0].bytes, "{p}");
            assert!(256 * (layout.crews as usize + 1) <= buffers[plan.own_buffers()[1]].bytes, "{p}");
            assert!(layout.grids.iter().all(|&(_, blocks, threads)| blocks > 0 && threads <= 1024), "{p}");
            let again = plan.layout(&p.to_string().parse().unwrap(), multiprocessors);
            assert_eq!((&again.parameters, again.words(true), &again.grids), (p, layout.words(true), &layout.grids));
        }
    }
}

#[test]
fn the_search_never_cuts_a_loop_shorter_than_the_default_does() {
    let (mut rng, mut parameters) = (fastrand::Rng::with_seed(1), Parameters::default());
    for _ in 0..2000 {
        parameters = parameters.mutated(&mut rng, 2, 2);
        assert!(parameters[Knob::Spins] >= Parameters::default()[Knob::Spins], "{parameters}");
    }
}

#[test]
fn a_round_that_hangs_is_given_up_soon_after_a_stop() {
    let wait = |ticks_needed: u32, stopped: bool| {
        let mut ticks = 0..;
        crate::harness::await_round(|| Ok(ticks.next() == Some(ticks_needed)), &|| stopped)
    };
    assert!(matches!((wait(3, true), wait(100, false)), (Ok(()), Ok(()))));
    assert!(matches!((wait(100, true), wait(u32::MAX, false)), (Err(Error::Stopped), Err(Error::Round(_)))));
}

#[test]
fn wrong_parameters_are_explained() {
    for (text, cause) in [("warps", "`name=value`"), ("wraps=1", "no parameter `wraps`"), ("warps=0", "from 1 to 32")] {
        assert!(text.parse::<Parameters>().unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn what_cannot_be_expressed_is_refused_by_name() {
    let pair = "{} P0@cta 0 | P1@cta 0;";
    let many = |count, place: &dyn Fn(usize) -> String| {
        format!("{{}} {};", (0..count).map(|it| format!("P{it}{}", place(it))).collect::<Vec<_>>().join("|"))
    };
    for (test, what) in [
        ("{} P0; sust.weak x, 1;".into(), "line 2: the hardware runner cannot express `sust.weak`"),
        ("{} P0; fence.proxy.texture;".into(), "`fence.proxy.texture`"),
        ("{x=0; y @ generic aliases x} P0; st y, 1;".into(), "the alias `y`"),
        ("{} P0; atom.mul r0, x, 2;".into(), "not an atomic operation of PTX"),
        ("{x @ shared} P0; st.mmio.relaxed.sys x, 2;".into(), "shared memory"),
        (many(33, &|_| String::new()), "more than 32 threads"),
        (many(9, &|it| format!("@cta {it},cluster 0")), "more than 8 blocks"),
        (format!("{pair} bar.cta.sync 0, 0, 1 | bar.cta.sync 0, 0, 1;"), "quorum"),
        (format!("{pair} bar.sync 0 |;"), "waits for a thread to exit"),
        (format!("{pair} ld r0, x |; bar.cta.sync 0, r0 |;"), "number is computed"),
        (format!("{pair} L: bar.cta.sync 0 |; goto L |;"), "in a loop"),
        (format!("{pair} beq r0, 0, L |; bar.cta.sync 0 |; L: |;"), "behind a branch"),
        (format!("{pair} bar.cta.sync 0 | bar.cta.sync 1; bar.cta.sync 1 | bar.cta.sync 0;"), "for ever"),
        ("{} P0@warp 0,cta 0 | P1@warp 0,cta 0; bar.sync 0 | bar.sync 0;".into(), "shares its warp"),
        ("{} P0@warp 0,cta 0 | P1@warp 0,cta 0 | P2@cta 1; | | bar.sync 0;".into(), "other threads share a warp"),
    ] {
        let error = plan(&format!("{test} exists (true)")).map(|_| ()).unwrap_err();
        assert!(error.contains(what), "{error}");
    }
    let passable = format!("{pair} bar.cta.arrive 0 | bar.cta.sync 1; bar.cta.sync 1 | bar.cta.sync 0; exists (true)");
    assert_eq!(plan(&passable).unwrap().barriers.len(), 4);
}

#[test]
fn a_tests_text_stays_text_in_its_reproducer() {
    let text = "\"); evil(); /* ??/ \\\n)ptx\" é\r\n// DEFINITIONS\n";
    let program = plan("{} P0; st x, 1; locations [x]").unwrap().reproducer(text, &[], 1, None);
    let quoted = [r#"  "\"); evil(); /* \?\?/ \\\n""#, r#"  ")ptx\" \303\251\n""#, r#"  "// DEFINITIONS\n""#];
    assert!(program.contains(&quoted.join("\n")), "{program}");
}
