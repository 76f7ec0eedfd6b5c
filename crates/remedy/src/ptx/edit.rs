//! Applies knobs to the text of a kernel.

use super::points::Spot;
use crate::draft::{Edited, Form, Purpose, Splice, newline};
use crate::knob::{Kind, Knob, Settings};
use crate::opcode;
use crate::strength::Strength;
use scopewise_program::Order;
use std::ops::Range;

pub struct Instruction {
    pub whole: Range<usize>,
    pub opcode: Range<usize>,
}

pub enum Target {
    /// An instruction, and the fence that makes it `seq_cst`.
    Existing(Instruction, Option<Instruction>),
    /// `which` orders the instructions that are added at one spot.
    New { spot: Spot, which: usize, rank: usize },
}

pub struct Module {
    /// By knob.
    pub targets: Vec<Vec<Target>>,
    /// Where the first statement of each function is.
    pub starts: Vec<usize>,
}

impl Form for Module {
    fn edit(&self, text: &str, knobs: &[Knob], settings: &Settings, purpose: Purpose) -> Edited {
        let (mut splices, mut added) = (Vec::new(), Vec::new());
        if let Purpose::TrapAgain(knob) = purpose {
            let insert = |at: usize, new| Splice::replace(text, at..at, new);
            splices.extend(self.starts.iter().map(|&at| insert(at, ".reg .pred $again; setp.ne.u32 $again, 0, 0; ")));
            for target in &self.targets[knob] {
                if let Target::Existing(it, _) = target {
                    splices.push(insert(it.whole.start, "@$again trap; setp.eq.u32 $again, 0, 0; "));
                }
            }
        }
        for (number, (knob, &strength)) in knobs.iter().zip(settings).enumerate() {
            let traps = matches!(purpose, Purpose::Trap(knobs) if knobs.contains(&number));
            for target in self.targets[number].iter().filter(|_| traps || strength != knob.current) {
                match *target {
                    Target::Existing(ref it, _) if traps => {
                        splices.push(Splice::replace(text, it.opcode.start..it.whole.end, "trap;"))
                    }
                    Target::Existing(ref it, ref fence) => {
                        splices.extend(change(text, knob, strength, it, fence.as_ref()))
                    }
                    Target::New { spot, which, rank } => added.push((spot, which, (number, rank))),
                }
            }
        }
        added.sort_by_key(|&(spot, which, (number, _))| (spot.offset, which, number));
        for (index, &(spot, _, (number, rank))) in added.iter().enumerate() {
            let (knob, strength) = (&knobs[number], settings[number]);
            let mut instruction = opcode::whole(knob, strength) + ";";
            if purpose == Purpose::Trial && knob.kind == Kind::Barrier && strength == Strength::PLAIN {
                instruction.insert_str(0, &same_place(rank));
            }
            // The search tells an added instruction by its line, which it therefore has to itself.
            let (indent, at) = (format!("{}\t", newline(text)), spot.offset);
            let is_first = index == 0 || added[index - 1].0.offset != at;
            let is_last = added.get(index + 1).is_none_or(|next| next.0.offset != at);
            let starts_line = text[..at].trim_end_matches([' ', '\t']).ends_with('\n');
            let ends_line = text[at..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
            let opening = if is_first && starts_line { "" } else { &indent };
            let closing = if is_last && !ends_line { &indent } else { "" };
            let added_by = Some((number, rank));
            splices.push(Splice { bytes: at..at, text: format!("{opening}{instruction}{closing}"), added_by });
        }
        Edited::spliced(text, splices)
    }
}

fn change(text: &str, knob: &Knob, strength: Strength, it: &Instruction, fence: Option<&Instruction>) -> Vec<Splice> {
    let replace = |bytes: &Range<usize>, new: &str| Splice::replace(text, bytes.clone(), new);
    let own = match knob.kind {
        Kind::Fence | Kind::Barrier | Kind::ProxyFence if strength == Strength::NONE => replace(&it.whole, ""),
        Kind::Barrier => replace(&(it.opcode.start..it.whole.end), &(opcode::whole(knob, strength) + ";")),
        _ => replace(&it.opcode, &opcode::at_strength(knob, strength)),
    };
    let fence = fence.map(|fence| match strength.order() {
        Order::SeqCst => replace(&fence.opcode, &opcode::fence(strength)),
        _ => replace(&fence.whole, ""),
    });
    fence.into_iter().chain([own]).collect()
}

/// Lanes may meet at different `bar.warp.sync`s, which no one should be advised to rely on. This traps those that
/// others have gone past.
fn same_place(rank: usize) -> String {
    format!(
        "{{ .reg .b32 furthest; .reg .pred behind; redux.sync.max.u32 furthest, {rank}, -1; \
         setp.ne.u32 behind, furthest, {rank}; @behind trap; }} "
    )
}
