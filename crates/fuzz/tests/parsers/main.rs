//! What holds of every parser: it survives damaged text, and has the limits that `docs/limits.md` states.

mod limits;

use scopewise_fuzz::{TARGETS, mutate};

/// How much damaged text each target reads.
const BYTES: usize = 1 << 20;

#[test]
fn every_target_survives_its_seeds_and_damage_to_them() {
    for target in TARGETS {
        let (seeds, mut rng) = ((target.seeds)(), fastrand::Rng::with_seed(1));
        let check = |text: &str| {
            std::panic::catch_unwind(|| target.check(text)).unwrap_or_else(|_| panic!("{}, on:\n{text}", target.name))
        };
        let valid: Vec<_> = seeds.iter().filter(|seed| check(seed)).collect();
        assert!(valid.len() >= 4 && !target.words().is_empty(), "{} has too little to start from", target.name);
        let (mut bytes, mut verdicts) = (0, [0; 2]);
        while bytes < BYTES {
            let text = mutate(valid[rng.usize(..valid.len())], &seeds[rng.usize(..seeds.len())], &mut rng);
            verdicts[usize::from(check(&text))] += 1;
            bytes += text.len().max(2 << 10);
        }
        let refuses = verdicts[0] >= 5 || matches!(target.name, "source" | "names");
        assert!(refuses && verdicts[1] >= 5, "{} refuses and accepts {verdicts:?}", target.name);
    }
}
