//! Seeded random litmus tests.

use fastrand::Rng;

/// The code of one thread, while it is written.
struct Writer<'a> {
    rng: &'a mut Rng,
    cells: Vec<String>,
    registers: usize,
}

impl Writer<'_> {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn value(&mut self) -> String {
        if self.registers > 0 && self.rng.usize(..4) == 0 {
            format!("r{}", self.rng.usize(..self.registers))
        } else {
            self.rng.usize(..3).to_string()
        }
    }

    fn operation(&mut self, kinds: std::ops::Range<usize>) {
        let (place, scope, value) = (self.pick(&["x", "y"]), self.pick(&["cta", "gpu", "gpu"]), self.value());
        let (register, kind) = (self.registers, self.rng.usize(kinds));
        let cell = match kind {
            0 => format!("atom.{}.{scope}.add r{register}, {place}, {value}", self.pick(&["relaxed", "acq_rel"])),
            1 => format!("atom.{}.{scope}.exch r{register}, {place}, {value}", self.pick(&["relaxed", "acquire"])),
            2 => format!("atom.{scope}.cas r{register}, {place}, {}, {value}", self.value()),
            3 | 4 => format!("ld.{}.{scope} r{register}, {place}", self.pick(&["relaxed", "acquire"])),
            5 => format!("ld r{register}, {place}"),
            6 => format!("st {place}, {value}"),
            7..=9 => format!("st.{}.{scope} {place}, {value}", self.pick(&["relaxed", "release"])),
            _ => format!("fence.{}.{scope}", self.pick(&["sc", "acq_rel"])),
        };
        self.registers += usize::from(kind <= 5);
        self.cells.push(cell);
    }

    fn branch(&mut self, label: usize) {
        let cell = format!("{} r{}, {}, L{label}", self.pick(&["beq", "bne"]), self.registers - 1, self.rng.usize(..2));
        self.cells.push(cell);
    }

    fn statement(&mut self, loops: bool) {
        let label = self.cells.len();
        match self.rng.usize(..6) {
            0 if self.registers > 0 => {
                self.branch(label);
                self.operation(0..12);
                self.cells.push(format!("L{label}:"));
            }
            1 if loops => {
                self.cells.push(format!("L{label}:"));
                if self.rng.usize(..3) == 0 {
                    self.operation(3..12);
                }
                self.operation(1..6);
                self.branch(label);
            }
            _ => self.operation(0..12),
        }
    }
}

/// A test of so many statements that observes everything. The threads of a block all pass the same barriers.
pub fn test(seed: u64, statements: usize, loops: bool) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (count, barriers) = (rng.usize(2..=3), [(); 2].map(|()| rng.usize(..4) == 0));
    let (mut threads, mut observed) = (Vec::new(), vec!["x".to_string(), "y".to_string()]);
    for thread in 0..count {
        let (cta, length) = (rng.usize(..2), (statements + thread) / count);
        let barrier = barriers[cta].then(|| rng.usize(..length));
        let mut writer = Writer { rng, cells: vec![format!("P{thread}@cta {cta}")], registers: 0 };
        for index in 0..length {
            writer.statement(loops);
            writer.cells.extend((barrier == Some(index)).then(|| "bar.sync 0".to_string()));
        }
        observed.extend((0..writer.registers).map(|register| format!("P{thread}:r{register}")));
        threads.push(writer.cells);
    }
    let row =
        |index| threads.iter().map(|cells| cells.get(index).map_or("", String::as_str)).collect::<Vec<_>>().join(" | ");
    let rows: Vec<_> = (0..threads.iter().map(Vec::len).max().unwrap()).map(row).collect();
    format!("PTX seed-{seed}\n{{ x=0; y=0; }}\n{} ;\nlocations [{}]\n", rows.join(" ;\n"), observed.join("; "))
}
