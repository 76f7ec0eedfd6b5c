//! LLVM assembly as a tree. It keeps what decides a kernel's behaviour, and passes over the rest.

mod instruction;
mod lexer;
mod metadata;
mod parser;
mod top;
mod types;
mod value;

pub use metadata::{Metadata, NodeId};
pub use top::parse;
pub use types::{Type, TypeId, Types, pointer_bits};

use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How deeply types, constants and loops may be nested.
pub const MAX_NESTING: usize = 100;

/// Those of the form `"key"="value"`.
type Attributes = FxHashMap<String, String>;

/// A file.
#[derive(Debug, Default)]
pub struct Unit {
    pub types: Types,
    pub globals: Vec<Global>,
    pub metadata: Metadata,
}

/// An index into [`Unit::globals`].
pub type GlobalId = usize;
/// Numbers the values of one function. Its parameters come first.
pub type LocalId = usize;
/// An index into [`Function::blocks`].
pub type BlockId = usize;

#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub line: u32,
    pub kind: GlobalKind,
}

#[derive(Debug)]
pub enum GlobalKind {
    /// Only while parsing.
    Undeclared,
    Variable(Variable),
    Function(Function),
    Alias(Typed),
}

#[derive(Debug)]
pub struct Variable {
    pub space: u32,
    pub constant: bool,
    pub externally_initialized: bool,
    pub ty: TypeId,
    pub align: u64,
    /// `None` if it is defined elsewhere.
    pub initialiser: Option<Value>,
}

#[derive(Debug, Default)]
pub struct Function {
    pub is_kernel: bool,
    /// Whether it is named anywhere but as the callee of a call.
    pub is_address_taken: bool,
    pub params: Vec<Param>,
    /// Its own, and then the groups that it names. A later one overrides an earlier.
    attributes: Vec<Arc<Attributes>>,
    /// `!reqd_work_group_size`.
    pub required_size: Option<NodeId>,
    /// Empty for a declaration. The first is the entry.
    pub blocks: Vec<Vec<Instruction>>,
    /// How many operands name each value.
    pub uses: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub ty: TypeId,
    pub pointee: Pointee,
    pub align: Option<u64>,
}

/// What a pointer parameter stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    Unspecified,
    /// `byval`: the callee gets a copy.
    Copied(TypeId),
    /// `byref`: a kernel's argument, in place.
    InPlace(TypeId),
}

#[derive(Debug)]
pub struct Typed {
    pub ty: TypeId,
    pub value: Value,
    /// What the attributes of an argument say of a pointer; otherwise 1.
    pub align: u64,
}

#[derive(Debug)]
pub enum Value {
    Local(LocalId),
    Global(GlobalId),
    /// An integer, to be extended by its sign, or the bits of a float.
    Bits(i128),
    /// `null` or `zeroinitializer`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    Members(Vec<Typed>),
    Bytes(Vec<u8>),
    Splat(Box<Typed>),
    Expression(Box<Operation>),
    /// Metadata as an argument, if it is a numbered node.
    Metadata(Option<NodeId>),
    /// Inline assembly: its template and its constraints.
    Assembly(Box<[String; 2]>),
    /// The text says what.
    Unmodelled(&'static str),
}

#[derive(Debug)]
pub struct Instruction {
    pub line: u32,
    pub result: Option<LocalId>,
    pub operation: Operation,
    pub attached: Attached,
}

/// The metadata of an instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attached {
    pub location: Option<NodeId>,
    pub mmra: Option<NodeId>,
    pub no_fine_grained_memory: bool,
    pub no_remote_memory: bool,
    pub ignore_denormal_mode: bool,
}

/// An instruction or a constant expression.
#[derive(Debug)]
pub struct Operation {
    /// With the words that set it apart, such as `atomicrmw xor syncscope("agent") monotonic`.
    pub opcode: Arc<str>,
    pub kind: Kind,
    /// In the order in which they are written, except that a callee comes last.
    pub operands: Vec<Typed>,
    /// Whether fast-math flags or `!fpmath` let a division or a function be inexact.
    pub approximate: bool,
}

#[derive(Debug)]
pub enum Kind {
    /// Arithmetic whose operands and result have one type, by its opcode.
    Arithmetic(&'static str),
    /// `icmp` or `fcmp`, with its predicate.
    Compare(&'static str),
    Cast(&'static str, TypeId),
    Select,
    Freeze,
    /// With the type that the first index steps over.
    ElementPointer(TypeId),
    ExtractElement,
    InsertElement,
    ShuffleVector,
    ExtractValue(Vec<u64>),
    InsertValue(Vec<u64>),
    /// The block that each operand comes from.
    Phi(Vec<BlockId>),
    Alloca(TypeId, Option<u64>),
    Load(TypeId, Memory),
    Store(Memory),
    /// `atomicrmw`, by its operation.
    Update(String, Memory),
    CompareExchange {
        memory: Memory,
        failure: Ordering,
    },
    Fence(Atomicity),
    /// With the type of the result.
    Call(TypeId),
    Return,
    /// `br`: one target, or those for true and false.
    Branch(Vec<BlockId>),
    /// The default, then a target for each operand after the first.
    Switch(Vec<BlockId>),
    Unreachable,
    Unknown,
}

#[derive(Debug)]
pub struct Memory {
    pub volatile: bool,
    pub atomicity: Option<Atomicity>,
    pub align: Option<u64>,
}

#[derive(Debug)]
pub struct Atomicity {
    /// Empty for the system.
    pub scope: String,
    pub ordering: Ordering,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Unit {
    pub fn function(&self, id: GlobalId) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.globals[id].kind { Some(function) } else { None }
    }

    pub fn functions(&self) -> impl Iterator<Item = (GlobalId, &Function)> {
        (0..self.globals.len()).filter_map(|id| Some((id, self.function(id)?)))
    }
}

impl Function {
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().rev().find_map(|group| group.get(key)).map(String::as_str)
    }

    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = &Instruction> {
        self.blocks.iter().flatten()
    }

    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        match self.blocks[block].last().map(|last| &last.operation.kind) {
            Some(Kind::Branch(targets) | Kind::Switch(targets)) => targets,
            _ => &[],
        }
    }
}
