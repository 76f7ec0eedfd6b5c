//! Parses a test's initial state and its table of threads.

use crate::place::{self, Numbering};
use crate::tokens::{Parsed, Token, Tokens};
use crate::{Column, Language, Location, Memory, Operation, Storage, Test, Thread, copies};
use std::collections::HashMap;

/// The names that belong to one thread.
#[derive(Default)]
struct Names<'a> {
    registers: Numbering<String>,
    labels: HashMap<&'a str, usize>,
    /// The label that each jump names, by the index of its instruction.
    jumps: Vec<(usize, Token<'a>)>,
}

pub struct Parser<'a> {
    pub tokens: Tokens<'a>,
    locations: Vec<Location>,
    /// The locations that are told where to live, with the GPU numbered as written.
    homes: HashMap<usize, Memory>,
    location_names: Numbering<String>,
    threads: Vec<Thread>,
    names: Vec<Names<'a>>,
    pub columns: Vec<Column>,
    column_numbers: Numbering<Column>,
}

pub fn parse(text: &str) -> Parsed<Test> {
    let (name, tokens, c_condition) = Tokens::new(text)?;
    if let Some(condition) = c_condition {
        return crate::c::parse::parse(name, tokens, condition)?.flatten();
    }
    let (locations, homes, location_names, threads, names, columns, column_numbers) = Default::default();
    let mut parser = Parser { tokens, locations, homes, location_names, threads, names, columns, column_numbers };
    let registers = parser.initial_state()?;
    let gpus;
    (parser.threads, gpus) = place::threads(&mut parser.tokens)?;
    parser.names.resize_with(parser.threads.len(), Names::default);
    for (thread, register, value) in registers {
        let thread = parser.thread(thread)?;
        let known = parser.threads[thread].registers.len();
        if parser.register(thread, register)? < known {
            return Err(register.error(format!("`P{thread}:{}` is given a value twice", register.text)));
        }
        parser.threads[thread].registers[known].1 = value;
    }
    while !parser.tokens.at_condition() {
        parser.row()?;
    }
    parser.resolve_labels()?;
    let condition = parser.condition()?;
    let Parser { mut locations, mut homes, mut threads, columns, .. } = parser;
    copies::place_mbarriers(&threads, &locations, &columns, &mut homes)?;
    let gpus = place::settle(&mut threads, &mut locations, &homes, gpus)?;
    Ok(Test {
        name: name.into(),
        language: Language::Ptx,
        locations,
        threads,
        gpus,
        columns,
        condition,
        assumptions: Vec::new(),
    })
}

/// Whether `name` is the likes of `r0`, which is a register even without a `%`.
pub fn is_numbered_register(name: &str) -> bool {
    name.strip_prefix('r').is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit()))
}

/// The name of a register without its `%`, if `token` is one.
fn register_name(token: Token<'_>) -> Option<&str> {
    let is_plain = |name: &&str| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !name.contains('.');
    token.text.strip_prefix('%').filter(is_plain).or(Some(token.text).filter(|name| is_numbered_register(name)))
}

impl<'a> Parser<'a> {
    /// A parser for the condition of a test with these locations, and these registers in each thread.
    pub fn for_condition(tokens: Tokens<'a>, known: &[Location], registers: Vec<Numbering<String>>) -> Self {
        let location_names = Numbering(known.iter().map(|location| location.name.clone()).zip(0..).collect());
        let names = registers.into_iter().map(|registers| Names { registers, ..Names::default() }).collect();
        let (locations, homes, threads, columns, column_numbers) = Default::default();
        Parser { tokens, locations, homes, location_names, threads, names, columns, column_numbers }
    }

    /// Declares the locations, and returns each register's thread, name and value.
    fn initial_state(&mut self) -> Parsed<Vec<(Token<'a>, Token<'a>, i32)>> {
        self.tokens.expect("{")?;
        let mut registers = Vec::new();
        while !self.tokens.eat("}") {
            if self.tokens.eat(";") {
                continue;
            } else if self.tokens.peek(1).text == ":" {
                let [thread, _, register] = [(); 3].map(|()| self.tokens.take());
                self.tokens.expect("=")?;
                registers.push((thread, register, self.tokens.number()?));
            } else {
                let (token, name) = self.location_name()?;
                let storage = self.storage()?;
                if !self.location_names.number(name.clone()).1 {
                    return Err(token.error(format!("`{name}` is declared twice")));
                }
                self.locations.push(Location { name, storage, memory: Memory::Gpu(0) });
            }
            if self.tokens.peek(0).text != "}" {
                self.tokens.expect(";")?;
            }
        }
        Ok(registers)
    }

    fn storage(&mut self) -> Parsed<Storage> {
        if self.tokens.peek(0).text != "@" || self.tokens.peek(2).text != "aliases" {
            let mut initial = 0;
            if self.tokens.peek(0).text != "@" {
                self.tokens.expect("=")?;
                initial = self.tokens.number()?;
            }
            if self.tokens.eat("@") {
                self.homes.insert(self.locations.len(), place::memory(&mut self.tokens)?);
            }
            return Ok(Storage::Own(initial));
        }
        let [_, proxy] = [(); 2].map(|()| self.tokens.take());
        let storage = match proxy.text {
            "generic" => Storage::Alias,
            "constant" | "texture" | "surface" => Storage::View,
            _ => return Err(proxy.expected("`generic`, `constant`, `texture` or `surface`")),
        };
        self.tokens.expect("aliases")?;
        let (token, name) = self.location_name()?;
        let known = self.location_names.0.get(&name).copied();
        known.map(storage).ok_or_else(|| token.error(format!("`{name}` must be declared before its alias")))
    }

    fn row(&mut self) -> Parsed<()> {
        let count = self.threads.len();
        for thread in 0..count {
            self.cell(thread)?;
            let (end, wanted) = (self.tokens.take(), if thread + 1 == count { ";" } else { "|" });
            match end.text {
                text if text == wanted => {}
                "|" | ";" => {
                    return Err(end.error(format!("this row must have one cell for each of the {count} threads")));
                }
                _ => return Err(end.expected(&format!("`{wanted}`"))),
            }
        }
        Ok(())
    }

    fn cell(&mut self, thread: usize) -> Parsed<()> {
        let index = self.threads[thread].instructions.len();
        while self.tokens.peek(0).is_name() && self.tokens.peek(1).text == ":" {
            let [label, _] = [(); 2].map(|()| self.tokens.take());
            if self.names[thread].labels.insert(label.text, index).is_some() {
                return Err(label.error(format!("P{thread} has the label `{}` twice", label.text)));
            }
        }
        if !matches!(self.tokens.peek(0).text, "|" | ";") {
            let instructions = self.instructions(thread)?;
            self.threads[thread].instructions.extend(instructions);
        }
        Ok(())
    }

    /// Reads the label of the jump that is being parsed.
    pub fn label(&mut self, thread: usize) -> Parsed<()> {
        let label = self.tokens.take();
        self.names[thread].jumps.push((self.threads[thread].instructions.len(), label));
        if label.is_name() { Ok(()) } else { Err(label.expected("a label")) }
    }

    fn resolve_labels(&mut self) -> Parsed<()> {
        for (number, (thread, names)) in self.threads.iter_mut().zip(&self.names).enumerate() {
            for &(index, label) in &names.jumps {
                if let Operation::Jump { target, .. } = &mut thread.instructions[index].operation {
                    let missing = || label.error(format!("P{number} has no label `{}`", label.text));
                    *target = *names.labels.get(label.text).ok_or_else(missing)?;
                }
            }
        }
        Ok(())
    }

    fn thread(&self, token: Token) -> Parsed<usize> {
        let number = token.text.strip_prefix('P').unwrap_or(token.text).parse().ok();
        number
            .filter(|&number| number < self.names.len())
            .ok_or_else(|| token.error(format!("there is no thread `{}`", token.text)))
    }

    /// One that is not declared starts at 0.
    pub fn register(&mut self, thread: usize, token: Token<'a>) -> Parsed<usize> {
        let name = register_name(token).ok_or_else(|| token.expected("a register such as `r0`"))?;
        Ok(self.named_register(thread, name))
    }

    /// Holds what a copy has read. No test can name it.
    pub fn scratch_register(&mut self, thread: usize) -> usize {
        self.named_register(thread, "in flight")
    }

    fn named_register(&mut self, thread: usize, name: &str) -> usize {
        let (number, new) = self.names[thread].registers.number(name.into());
        if new {
            self.threads[thread].registers.push((name.into(), 0));
        }
        number
    }

    /// A name such as `x`, or `x[1]` for an element of a C array.
    fn location_name(&mut self) -> Parsed<(Token<'a>, String)> {
        let bracketed = self.tokens.eat("[");
        let name = self.tokens.take();
        if register_name(name).is_some() {
            return Err(name.error(format!("expected a location, found the register `{}`", name.text)));
        } else if !name.is_name() || name.text.contains('.') {
            return Err(name.expected("a location"));
        }
        let mut text = name.text.to_owned();
        if self.tokens.eat("[") {
            text += &format!("[{}]", self.tokens.natural()?);
            self.tokens.expect("]")?;
        }
        if bracketed {
            self.tokens.expect("]")?;
        }
        Ok((name, text))
    }

    /// One that is not declared starts at 0.
    pub fn location(&mut self) -> Parsed<usize> {
        let name = self.location_name()?.1;
        let (number, new) = self.location_names.number(name.clone());
        if new {
            self.locations.push(Location { name, storage: Storage::Own(0), memory: Memory::Gpu(0) });
        }
        Ok(number)
    }

    /// Reads the name of a register or a location that the test has, and returns its index among the columns.
    pub fn column(&mut self) -> Parsed<usize> {
        let column = if self.tokens.peek(1).text == ":" {
            let [thread, _, name] = [(); 3].map(|()| self.tokens.take());
            let thread = self.thread(thread)?;
            let register = self.names[thread].registers.0.get(register_name(name).unwrap_or(name.text));
            Column::Register(
                thread,
                *register.ok_or_else(|| name.error(format!("P{thread} has no register `{}`", name.text)))?,
            )
        } else {
            let (token, name) =
                self.location_name().map_err(|error| error.help("name a register with its thread, as in `P0:r0`"))?;
            let location = self.location_names.0.get(&name);
            Column::Location(*location.ok_or_else(|| token.error(format!("the test has no location `{name}`")))?)
        };
        let (number, new) = self.column_numbers.number(column);
        if new {
            self.columns.push(column);
        }
        Ok(number)
    }
}
