//! Searches for parameters, and then measures with them. What shows during the search counts too.

use crate::{Error, Harness, Parameters, Tally};
use fastrand::Rng;
use std::time::{Duration, Instant};

/// About how long one set of parameters is tried.
const TRIAL: Duration = Duration::from_micros(700);
/// About how long the GPU works between two looks at the table.
const BATCH: Duration = Duration::from_millis(20);
const MAX_ROUNDS: f64 = 1000.0;
/// How many of the best sets get offspring.
const ELITE: usize = 4;
const MAX_POOL: usize = 1000;
/// The most sets that are measured with.
const MAX_CHOSEN: usize = 4;
/// An outcome that shows once in this time starts to count in a score.
const SCORE_SECONDS: f64 = 0.01;
/// How much more a wanted outcome counts than another.
const WANTED_WEIGHT: f64 = 50.0;

/// What the search maximises.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// The rates of the outcomes that this accepts. The rates of the others break ties, which makes threads overlap.
    Outcomes(&'a dyn Fn(&[i64]) -> bool),
    /// The observations per second.
    Throughput,
}

/// How a run spends its time.
#[derive(Clone)]
pub struct Schedule<'a> {
    /// The whole time, the search's included.
    pub duration: Duration,
    /// The search's part of it.
    pub search: Duration,
    /// What to search for.
    pub goal: Goal<'a>,
    /// If there are any, these are used in turn, and there is no search.
    pub parameters: &'a [Parameters],
    /// Decides the search's moves and each round's placement.
    pub seed: u64,
}

/// The result of a run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Measurement {
    /// Every instance, the search's included.
    pub tally: Tally,
    /// How long they took.
    pub elapsed: Duration,
    /// The sets that were used in turn after the search.
    pub parameters: Vec<Parameters>,
    /// Whether it was stopped during a round that did not end, which may still be on the GPU.
    pub abandoned: bool,
}

/// A set of parameters, and all that it has shown.
struct Candidate {
    parameters: Parameters,
    tally: Tally,
    rounds: u32,
    seconds: f64,
    runs: u32,
    score: f64,
}

impl Candidate {
    fn new(parameters: Parameters) -> Candidate {
        Candidate { parameters, tally: Tally::default(), rounds: 0, seconds: 0.0, runs: 0, score: 0.0 }
    }

    fn rate(&self, outcome: &[i64]) -> f64 {
        self.tally.outcomes.get(outcome).map_or(0.0, |&count| count as f64 / self.seconds)
    }
}

impl Goal<'_> {
    fn score(&self, tally: &Tally, seconds: f64) -> f64 {
        let Goal::Outcomes(wanted) = self else { return tally.outcomes.values().sum::<u64>() as f64 / seconds };
        let weight = |outcome: &[i64]| if wanted(outcome) { WANTED_WEIGHT } else { 1.0 };
        let term =
            |(outcome, &count): (&Vec<i64>, &u64)| weight(outcome) * (count as f64 / seconds * SCORE_SECONDS).ln_1p();
        tally.outcomes.iter().map(term).sum()
    }
}

/// Runs so many rounds with a set of parameters, and says how long they took.
type Rounds<'a> = dyn FnMut(&Parameters, u32) -> Result<(Tally, Duration), Error> + 'a;

struct Tuner<'a> {
    schedule: &'a Schedule<'a>,
    rounds: &'a mut Rounds<'a>,
    fit: &'a dyn Fn(&Parameters) -> Parameters,
    stopped: &'a dyn Fn(u64) -> bool,
    /// The test's threads and locations.
    size: (u32, u32),
    measurement: Measurement,
}

impl Harness<'_> {
    /// Runs the test for one round at least, and until the time is up or `stopped`, given the instances so far, says so.
    pub fn measure(&self, schedule: &Schedule<'_>, stopped: &dyn Fn(u64) -> bool) -> Result<Measurement, Error> {
        let (mut seeds, test) = (Rng::with_seed(schedule.seed), &self.plan.test);
        let (mut last, mut instances) = (Instant::now(), 0);
        // The time between two calls is counted too, so that the parts add up to the whole.
        let mut rounds = |parameters: &Parameters, rounds| {
            let tally = self.run(&self.layout(parameters), rounds, &mut seeds, &|| stopped(instances))?;
            instances += tally.instances();
            Ok((tally, std::mem::replace(&mut last, Instant::now()).elapsed()))
        };
        let fit = |parameters: &Parameters| self.layout(parameters).parameters;
        let size = (test.threads.len() as u32, test.locations.len() as u32);
        Tuner { schedule, rounds: &mut rounds, fit: &fit, stopped, size, measurement: Measurement::default() }.measure()
    }
}

impl Tuner<'_> {
    fn measure(mut self) -> Result<Measurement, Error> {
        match self.spend() {
            Err(Error::Stopped) => self.measurement.abandoned = true,
            result => result?,
        }
        Ok(self.measurement)
    }

    fn spend(&mut self) -> Result<(), Error> {
        let mut chosen = match self.schedule.parameters {
            [] => self.search()?,
            given => given.iter().map(|parameters| Candidate::new((self.fit)(parameters))).collect(),
        };
        self.measurement.parameters = chosen.iter().map(|candidate| candidate.parameters.clone()).collect();
        let slice = BATCH.min(self.schedule.duration / (4 * chosen.len() as u32));
        for turn in (0..chosen.len()).cycle() {
            if self.is_past(self.schedule.duration) {
                break;
            }
            self.run(&mut chosen[turn], slice)?;
        }
        Ok(())
    }

    fn is_past(&self, time: Duration) -> bool {
        let Measurement { elapsed, tally, .. } = &self.measurement;
        !elapsed.is_zero() && (*elapsed >= time || (self.stopped)(tally.instances()))
    }

    /// Runs a candidate for about so long; a new one for a single round, since nobody knows how long that takes.
    fn run(&mut self, candidate: &mut Candidate, time: Duration) -> Result<(), Error> {
        let fitting = f64::from(candidate.rounds) / candidate.seconds.max(1e-9) * time.as_secs_f64();
        let rounds = fitting.clamp(1.0, MAX_ROUNDS) as u32;
        let (tally, elapsed) = (self.rounds)(&candidate.parameters, rounds)?;
        self.measurement.tally.add(&tally);
        self.measurement.elapsed += elapsed;
        candidate.tally.add(&tally);
        candidate.rounds += rounds;
        candidate.seconds += elapsed.as_secs_f64();
        candidate.runs += 1;
        candidate.score = self.schedule.goal.score(&candidate.tally, candidate.seconds);
        Ok(())
    }

    /// Tries the presets, and then neighbours of the best so far. A leader is run again until it is known not to be a
    /// lucky one.
    fn search(&mut self) -> Result<Vec<Candidate>, Error> {
        let mut rng = Rng::with_seed(!self.schedule.seed);
        let mut presets = Parameters::presets().into_iter();
        let mut pool: Vec<Candidate> = Vec::new();
        while !self.is_past(self.schedule.search.min(self.schedule.duration)) {
            let parameters = presets.next().unwrap_or_else(|| {
                let among = if rng.u8(..4) == 0 { pool.len() } else { ELITE.min(pool.len()) };
                pool[rng.usize(..among).min(rng.usize(..among))].parameters.mutated(&mut rng, self.size.0, self.size.1)
            });
            let parameters = (self.fit)(&parameters);
            let known = pool.iter().position(|candidate| candidate.parameters == parameters);
            let mut candidate = known.map_or_else(|| Candidate::new(parameters), |index| pool.remove(index));
            while candidate.runs < 2
                || (candidate.runs < 5 && pool.first().is_some_and(|it| it.score < candidate.score))
            {
                self.run(&mut candidate, TRIAL)?;
                if self.is_past(self.schedule.search) {
                    break;
                }
            }
            pool.insert(pool.partition_point(|other| other.score >= candidate.score), candidate);
            pool.truncate(MAX_POOL);
        }
        Ok(self.choose(pool))
    }

    /// The best candidate, and for each wanted outcome that it hardly shows, the one that shows it most. If no wanted
    /// outcome has shown, nothing says which way is right, so several different ones are kept.
    fn choose(&self, mut pool: Vec<Candidate>) -> Vec<Candidate> {
        let mut chosen = vec![pool.remove(0)];
        let Goal::Outcomes(wanted) = self.schedule.goal else { return chosen };
        let seen: Vec<&Vec<i64>> = self.measurement.tally.outcomes.keys().filter(|outcome| wanted(outcome)).collect();
        for outcome in &seen {
            let best = (0..pool.len()).max_by(|&a, &b| pool[a].rate(outcome).total_cmp(&pool[b].rate(outcome)));
            let is_better = |&best: &usize| chosen.iter().all(|it| 100.0 * it.rate(outcome) < pool[best].rate(outcome));
            if let Some(best) = best.filter(is_better) {
                chosen.push(pool.remove(best));
            }
        }
        if seen.is_empty() {
            let presets: Vec<Parameters> = Parameters::presets().iter().map(self.fit).collect();
            pool.sort_by_key(|candidate| presets.iter().position(|preset| *preset == candidate.parameters));
            chosen.extend(pool.into_iter().filter(|candidate| presets.contains(&candidate.parameters)));
        }
        chosen.truncate(MAX_CHOSEN);
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parameters::Knob;

    /// On a made-up machine, where a round takes 100 µs and outcome 1 shows the more, the more there is of clogging.
    fn measure(parameters: &[Parameters], stopped: &dyn Fn(u64) -> bool) -> (Measurement, u64) {
        let mut instances = 0;
        let mut rounds = |parameters: &Parameters, rounds: u32| {
            let weak = parameters[Knob::Clog].pow(2);
            let counts = [(vec![0], 1000 - weak), (vec![1], weak)].map(|(it, count)| (it, u64::from(count * rounds)));
            instances += 1000 * u64::from(rounds);
            Ok((Tally { outcomes: counts.into(), ..Tally::default() }, Duration::from_micros(100) * rounds))
        };
        let (duration, goal) = (Duration::from_secs(2), Goal::Outcomes(&|outcome| outcome == [1]));
        let schedule = &Schedule { duration, search: duration / 2, goal, parameters, seed: 1 };
        let (fit, measurement) = (&Parameters::clone, Measurement::default());
        let measurement = Tuner { schedule, rounds: &mut rounds, fit, stopped, size: (2, 2), measurement }.measure();
        (measurement.unwrap(), instances)
    }

    #[test]
    fn the_search_finds_what_shows_the_wanted_outcome_and_loses_no_instance() {
        let (measurement, instances) = measure(&[], &|_| false);
        assert_eq!(measurement.parameters.iter().map(|it| it[Knob::Clog]).collect::<Vec<_>>(), [16]);
        assert_eq!(measurement.tally.instances(), instances);
        assert!((2000..2030).contains(&measurement.elapsed.as_millis()));
    }

    #[test]
    fn given_parameters_are_the_only_ones_used() {
        let given = ["clog=1".parse().unwrap()];
        let (measurement, instances) = measure(&given, &|_| false);
        assert_eq!((measurement.tally.outcomes[&vec![1]], &measurement.parameters[..]), (instances / 1000, &given[..]));
    }

    #[test]
    fn a_run_that_is_stopped_at_once_has_one_round() {
        assert_eq!(measure(&[], &|_| true).1, 1000);
    }
}
