//! A compiled model: a graph of operations on relations. A set is the identity relation on its members.

use crate::skeleton::Base;
use rustc_hash::FxHashMap;

/// The index of a node. Operands have lower ones than their users.
pub type NodeId = usize;

/// A set of variables, one bit for each.
pub type Variables = u64;

pub const EMPTY: NodeId = 0;
pub const IDENTITY: NodeId = 1;
pub const RF: NodeId = 2;

/// One bit is left for the evaluator.
pub const MAX_VARIABLES: u32 = Variables::BITS - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Inverse,
    Closure,
    Domain,
    Range,
    /// The events from which a cycle can be reached.
    Cyclic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Union,
    Intersection,
    Difference,
    Sequence,
    /// A sequence whose second operand is a set.
    Into,
    Product,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Empty,
    Identity,
    Base(Base),
    /// `rf`, a `with` choice or a name in its own `let rec`. The second field tells the names of one `let rec` apart.
    Variable(Variables, usize),
    Unary(Unary, NodeId),
    Binary(Binary, NodeId, NodeId),
    /// The solution of this entry of [`Graph::recursions`] for this one of its names.
    Fixpoint(usize, usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    /// The variables whose growth can add pairs.
    pub grows: Variables,
    /// The variables whose growth can take pairs away.
    pub shrinks: Variables,
    /// Whether it is surely a subset of the identity.
    pub diagonal: bool,
    pub depth: u32,
}

impl Node {
    pub fn variables(&self) -> Variables {
        self.grows | self.shrinks
    }
}

/// A `let rec`: the variable and the body of each of its names.
pub type Recursion = Vec<(NodeId, NodeId)>;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub recursions: Vec<Recursion>,
    variables: u32,
    known: FxHashMap<Op, NodeId>,
}

impl Graph {
    pub fn new() -> Graph {
        let mut graph = Graph { variables: 1, ..Graph::default() };
        for op in [Op::Empty, Op::Identity, Op::Variable(1, 0)] {
            graph.add(op);
        }
        graph
    }

    pub fn fresh_variable(&mut self) -> Option<Variables> {
        let variable = (self.variables < MAX_VARIABLES).then(|| 1 << self.variables)?;
        self.variables += 1;
        Some(variable)
    }

    pub fn unary(&mut self, op: Unary, a: NodeId) -> NodeId {
        self.add(Op::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        let op = if op == Binary::Sequence && self.nodes[b].diagonal { Binary::Into } else { op };
        self.add(Op::Binary(op, a, b))
    }

    /// The node for `op`. Equal expressions share one.
    pub fn add(&mut self, op: Op) -> NodeId {
        if let Some(&id) = self.known.get(&op) {
            return id;
        }
        let mut node = Node { op, grows: 0, shrinks: 0, diagonal: false, depth: 0 };
        let mut takes = |operand: NodeId, negated: bool| {
            let Node { grows, shrinks, depth, .. } = self.nodes[operand];
            node.grows |= if negated { shrinks } else { grows };
            node.shrinks |= if negated { grows } else { shrinks };
            node.depth = node.depth.max(depth + 1);
        };
        match op {
            Op::Empty | Op::Identity => node.diagonal = true,
            Op::Base(base) => node.diagonal = base.is_set(),
            Op::Variable(variable, _) => node.grows = variable,
            Op::Unary(op, a) => {
                takes(a, false);
                node.diagonal = !matches!(op, Unary::Inverse | Unary::Closure);
            }
            Op::Binary(op, a, b) => {
                takes(a, false);
                takes(b, op == Binary::Difference);
                let (a, b) = (self.nodes[a].diagonal, self.nodes[b].diagonal);
                node.diagonal = match op {
                    Binary::Union | Binary::Sequence | Binary::Into => a && b,
                    Binary::Intersection => a || b,
                    Binary::Difference => a,
                    Binary::Product => false,
                };
            }
            Op::Fixpoint(recursion, _) => {
                let recursion = &self.recursions[recursion];
                recursion.iter().for_each(|&(_, body)| takes(body, false));
                node.grows &= !self.nodes[recursion[0].0].grows;
            }
        }
        self.nodes.push(node);
        self.known.insert(op, self.nodes.len() - 1);
        self.nodes.len() - 1
    }
}

/// `with variable from orders(pairs, base)`.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub variable: NodeId,
    pub pairs: NodeId,
    pub base: NodeId,
}

/// A check: `offenders` is empty or, if `negated`, is not.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub offenders: NodeId,
    pub negated: bool,
}
