//! What can be varied about a run without compiling again. `docs/run.md` describes each parameter.

use fastrand::Rng;
use std::fmt;
use std::ops::{Index, IndexMut, RangeInclusive};
use std::str::FromStr;

macro_rules! knobs {
    ($($knob:ident $name:literal = $default:literal in $range:expr, try $choices:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Knob { $($knob),* }

        const KNOBS: &[Spec] =
            &[$(Spec { knob: Knob::$knob, name: $name, default: $default, range: $range, choices: &$choices }),*];
    };
}

struct Spec {
    knob: Knob,
    name: &'static str,
    default: u32,
    range: RangeInclusive<u32>,
    /// What the search tries.
    choices: &'static [u32],
}

knobs! {
    Sms "sms" = 0 in 0..=1024, try [];
    Threads "threads" = 1024 in 32..=1024, try [64, 128, 256, 512, 768, 1024];
    Warps "warps" = 4 in 1..=32, try [1, 2, 4, 8, 16, 32];
    Iterations "iterations" = 32 in 1..=1024, try [8, 16, 32, 64, 128, 256];
    Even "even" = 1 in 1..=64, try [1, 2, 4, 8, 16, 32];
    Odd "odd" = 1 in 1..=64, try [1, 2, 4, 8, 16, 32];
    Warm "warm" = 0 in 0..=u32::MAX, try [0, u32::MAX];
    Meet "meet" = 0 in 0..=64, try [0, 1, 2, 4, 16];
    Period "period" = 0 in 0..=50_000, try [0, 384, 512, 640, 768, 1024, 1280, 1536, 2048, 3072, 4096, 8192];
    Stagger "stagger" = 0 in 0..=1, try [0, 1];
    Late "late" = 0 in 0..=u32::MAX, try [];
    Lag "lag" = 0 in 0..=50_000, try [0, 50, 100, 150, 200, 300, 400, 600, 900, 1400, 2000];
    Jitter "jitter" = 0 in 0..=50_000, try [0, 32, 128, 256, 512, 1024, 2048, 8192];
    Clog "clog" = 0 in 0..=64, try [0, 1, 2, 4, 8, 16];
    Cloggers "cloggers" = 4294967295 in 0..=u32::MAX, try [];
    ClogOp "clog-op" = 0 in 0..=2, try [0, 1, 2];
    Stress "stress" = 0 in 0..=7, try [0, 1, 2, 4];
    StressOp "stress-op" = 0 in 0..=2, try [0, 1, 2];
    StressLines "stress-lines" = 16 in 1..=65_536, try [1, 2, 4, 8, 16, 64, 256, 4096, 65_536];
    Spins "spins" = 256 in 1..=65_536, try [256, 1024];
}

/// Where the search starts. The first three are close to what did best on an H100 for message passing with and
/// without a block-scope release, store buffering and load buffering; the last suits a CPU thread.
const PRESETS: &[&str] = &[
    "warps=32,warm=4294967295,period=1024,stagger=1,jitter=256",
    "warps=32,period=1280,stagger=1,jitter=512",
    "warps=32,warm=4294967295,meet=1,jitter=128,clog=4",
    "",
    "meet=1,jitter=256",
    "meet=1,even=8,odd=8",
    "period=2048,even=8,warm=4294967295,jitter=512,stress=2,stress-op=2",
    "meet=1,jitter=8192,iterations=128",
];

/// Each of the first knobs does nothing while the second is 0.
const DEPENDENTS: [(Knob, Knob); 7] = [
    (Knob::Stagger, Knob::Period),
    (Knob::Late, Knob::Lag),
    (Knob::Lag, Knob::Late),
    (Knob::Cloggers, Knob::Clog),
    (Knob::ClogOp, Knob::Clog),
    (Knob::StressOp, Knob::Stress),
    (Knob::StressLines, Knob::Stress),
];

/// How instances are laid out, timed and stressed. It prints as, and is read from, `name=value,name=value`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameters([u32; KNOBS.len()]);

impl Default for Parameters {
    fn default() -> Self {
        Parameters(std::array::from_fn(|index| KNOBS[index].default))
    }
}

impl Index<Knob> for Parameters {
    type Output = u32;

    fn index(&self, knob: Knob) -> &u32 {
        &self.0[knob as usize]
    }
}

impl IndexMut<Knob> for Parameters {
    fn index_mut(&mut self, knob: Knob) -> &mut u32 {
        &mut self.0[knob as usize]
    }
}

impl Parameters {
    pub(crate) fn presets() -> Vec<Parameters> {
        PRESETS.iter().map(|text| text.parse().expect("the presets are valid")).collect()
    }

    /// A neighbour, for a test with so many threads and locations.
    pub(crate) fn mutated(&self, rng: &mut Rng, threads: u32, locations: u32) -> Parameters {
        let mut next = self.clone();
        let mut turn = |knob: Knob, rng: &mut Rng| match knob {
            Knob::Warm if rng.u8(..4) != 0 => next[knob] ^= 1 << rng.u32(..(threads * locations).clamp(1, u32::BITS)),
            Knob::Late | Knob::Cloggers => next[knob] ^= 1 << rng.u32(..threads),
            _ => next[knob] = rng.choice(KNOBS[knob as usize].choices).map_or(next[knob], |&choice| choice),
        };
        for _ in 0..rng.u8(1..=3) {
            let knob = KNOBS[rng.usize(..KNOBS.len())].knob;
            turn(knob, rng);
            for (_, switch) in DEPENDENTS.into_iter().filter(|&(it, switch)| it == knob && self[switch] == 0) {
                turn(switch, rng);
            }
        }
        next
    }

    /// The same run, without what has no effect on it.
    pub(crate) fn tidied(mut self, threads: u32, locations: u32) -> Parameters {
        let low_bits = |count: u32| u32::MAX.unbounded_shr(u32::BITS.saturating_sub(count));
        self[Knob::Warm] &= low_bits(threads * locations);
        self[Knob::Late] &= low_bits(threads);
        self[Knob::Cloggers] &= low_bits(threads);
        for (knob, switch) in DEPENDENTS {
            if self[switch] == 0 {
                self[knob] = KNOBS[knob as usize].default;
            }
        }
        self
    }
}

impl fmt::Display for Parameters {
    /// Leaves out the defaults.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = KNOBS.iter().filter(|spec| spec.knob == Knob::Sms || self[spec.knob] != spec.default);
        f.write_str(&shown.map(|spec| format!("{}={}", spec.name, self[spec.knob])).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Parameters {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parameters = Parameters::default();
        for pair in text.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or_else(|| format!("expected `name=value`, found `{pair}`"))?;
            let spec = KNOBS.iter().find(|spec| spec.name == name.trim()).ok_or_else(|| {
                let names: Vec<_> = KNOBS.iter().map(|spec| spec.name).collect();
                format!("there is no parameter `{name}`; there are {}", names.join(", "))
            })?;
            let (low, high) = (spec.range.start(), spec.range.end());
            let value = value.trim().parse().ok().filter(|value| spec.range.contains(value));
            parameters[spec.knob] = value.ok_or_else(|| format!("`{name}` must be a number from {low} to {high}"))?;
        }
        Ok(parameters)
    }
}
