//! Decides which calls are inlined.
//!
//! Shallow calls go first and recursion last, so that one deep branch of the call tree cannot use up the budget.

use super::external::is_panic;
use crate::syntax::{Function, Operand, Statement, SymbolId, Unit};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Statements in all, and those of them in recursive calls.
const BUDGET: usize = 1 << 20;
const RECURSION_BUDGET: usize = 1 << 15;
const MAX_DEPTH: u32 = 64;

/// The operands of a `call`.
pub struct Call<'a> {
    pub results: &'a [Operand],
    pub target: &'a Operand,
    pub args: &'a [Operand],
}

impl Call<'_> {
    pub fn of(statement: &Statement) -> Option<Call<'_>> {
        let (results, rest) = match &*statement.operands {
            _ if statement.mnemonic() != "call" => return None,
            [Operand::List(results), rest @ ..] => (&**results, rest),
            rest => (&[][..], rest),
        };
        match rest {
            [target, Operand::List(args)] | [target, Operand::List(args), _] => Some(Call { results, target, args }),
            [target] | [target, _] => Some(Call { results, target, args: &[] }),
            _ => None,
        }
    }
}

/// The size of a parameter or an argument of `function`.
pub fn bytes(function: &Function, operand: &Operand) -> u64 {
    match operand {
        Operand::Register(register) => register.ty.bytes.into(),
        Operand::Frame(index, _) => function.frame[*index as usize].bytes,
        _ => 8,
    }
}

/// The sizes of the results and of the parameters.
type Signature = [Vec<u64>; 2];

fn signature(function: &Function, results: &[Operand], params: &[Operand]) -> Signature {
    [results, params].map(|operands| operands.iter().map(|operand| bytes(function, operand)).collect())
}

/// One inlined call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance(u32);

pub struct Plan {
    pub is_explicit_cluster: bool,
    /// The functions whose address is taken.
    pointed_at: FxHashMap<Signature, Vec<SymbolId>>,
    /// By the caller, the index of its statement, and the callee.
    inlined: FxHashMap<(Instance, usize, SymbolId), Instance>,
}

impl Plan {
    pub const KERNEL: Instance = Instance(0);

    pub fn new(unit: &Unit, kernel: &Function) -> Plan {
        let is_explicit_cluster = kernel.directives.iter().any(|directive| &*directive.name == "explicitcluster");
        let mut plan = Plan { is_explicit_cluster, pointed_at: FxHashMap::default(), inlined: FxHashMap::default() };
        for (id, function) in unit.functions().filter(|&(id, f)| unit.symbol(id).address_taken && !f.is_kernel) {
            let signature = signature(function, &function.results, &function.params);
            plan.pointed_at.entry(signature).or_default().push(unit.resolve(id));
        }
        let mut inlinable = FxHashMap::default();
        // The caller and the function of each instance after the kernel's.
        let mut instances: Vec<(Instance, SymbolId)> = Vec::new();
        let mut waiting = BinaryHeap::new();
        let (mut spent, mut spent_on_recursion) = (0, 0);
        let mut next = Some((Plan::KERNEL, kernel, 0_u32, 0));
        while let Some((caller, function, recursions, depth)) = next.take() {
            for (index, statement) in function.statements.iter().enumerate().filter(|_| depth < MAX_DEPTH) {
                let Some(call) = Call::of(statement) else { continue };
                for callee in plan.targets(unit, function, &call) {
                    let has_body = || unit.function(callee).is_some_and(|f| f.is_defined && !is_panic(unit, callee));
                    spent += 1;
                    if spent < BUDGET && *inlinable.entry(callee).or_insert_with(has_body) {
                        let link = |instance: Instance| instances.get(instance.0.checked_sub(1)? as usize);
                        let recurs = std::iter::successors(link(caller), |up| link(up.0)).any(|up| up.1 == callee);
                        waiting.push(Reverse((recursions + u32::from(recurs), depth + 1, (caller, index, callee))));
                    }
                }
                if spent >= BUDGET {
                    break;
                }
            }
            while next.is_none()
                && let Some(Reverse((recursions, depth, call @ (caller, _, callee)))) = waiting.pop()
                && let Some(function) = unit.function(callee)
            {
                let (frame, registers) = (function.frame.len(), function.registers as usize);
                let cost = function.weight + frame + function.locs.len() / 8 + registers / 256 + 1;
                let recursive_cost = if recursions > 0 { cost } else { 0 };
                if spent + cost <= BUDGET && spent_on_recursion + recursive_cost <= RECURSION_BUDGET {
                    spent += cost;
                    spent_on_recursion += recursive_cost;
                    instances.push((caller, callee));
                    let instance = Instance(instances.len() as u32);
                    plan.inlined.insert(call, instance);
                    next = Some((instance, function, recursions, depth));
                }
            }
        }
        plan
    }

    /// The functions that a call in `caller` may reach.
    pub fn targets(&self, unit: &Unit, caller: &Function, call: &Call<'_>) -> Vec<SymbolId> {
        match call.target {
            Operand::Symbol(id, _) => vec![unit.resolve(*id)],
            _ => self.pointed_at.get(&signature(caller, call.results, call.args)).cloned().unwrap_or_default(),
        }
    }

    pub fn instance(&self, caller: Instance, statement: usize, callee: SymbolId) -> Option<Instance> {
        self.inlined.get(&(caller, statement, callee)).copied()
    }
}
