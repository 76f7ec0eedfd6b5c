//! Finds the user's line for library code that rustc has inlined.
//!
//! rustc's PTX has no `inlined_at`, so an atomic's only line is inside its library. Its caller is inferred: of the calls
//! in the source that can make such an instruction, the one nearest to the user's lines before and after it.

use super::{Function, Loc, SymbolKind};
use crate::Module;
use rustc_hash::{FxHashMap, FxHashSet};

/// By mnemonic, how the names start of the functions of `core` and `scopewise-atomic` that make it.
const MAKERS: &[(&str, &str)] = &[
    ("ld", "load read copy"),
    ("st", "store write copy init"),
    ("atom red", "fetch_ swap compare_exchange try_update"),
    ("fence membar", "fence"),
    ("bar barrier", "_syncthreads"),
    ("mbarrier", "init"),
    ("trap call", "trap unwrap expect assert panic unreachable"),
];
/// The functions that are made of several kinds of instruction.
const COMPOSITES: &str = "lock try_lock acquire try_acquire release arrive wait try_wait count_down try_update drop";
/// Bounds the work, since each instruction is compared with each call.
const MAX_CALLS: usize = 4096;

/// A call in the user's source.
#[derive(Clone, Copy)]
struct Call<'a> {
    name: &'a str,
    line: u32,
    /// Where it stands in the order of the code: its line, or that of the call of the function that it is in.
    at: u32,
}

struct Source<'a> {
    /// The line of each `fn`, and its name.
    functions: Vec<(u32, &'a str)>,
    calls: Vec<Call<'a>>,
}

impl<'a> Source<'a> {
    fn read(text: &'a str) -> Self {
        let mut source = Source { functions: Vec::new(), calls: Vec::new() };
        for (line, text) in (1..).zip(text.lines()) {
            let code = text.split("//").next().unwrap_or_default();
            let mut previous = "";
            let mut end = 0;
            for piece in code.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
                end += piece.len();
                let name = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
                let after = &code[end - piece.len() + name.len()..];
                if previous == "fn " {
                    source.functions.push((line, name));
                } else if !name.is_empty() && ["(", "!(", "::<"].iter().any(|mark| after.starts_with(mark)) {
                    source.calls.push(Call { name, line, at: line });
                }
                previous = piece;
            }
        }
        source.calls.truncate(MAX_CALLS);
        // A function of the user's that only calls a library leaves no line of its own.
        let inlined = source.calls.iter().flat_map(|outer| {
            let inner = source.calls.iter().filter(|inner| source.function(inner.line).1 == outer.name);
            inner.map(|&inner| Call { at: outer.line, ..inner })
        });
        let inlined: Vec<_> = inlined.take(MAX_CALLS).collect();
        source.calls.extend(inlined);
        source.calls.retain(|call| starts(call.name, COMPOSITES) || MAKERS.iter().any(|it| starts(call.name, it.1)));
        source
    }

    fn function(&self, line: u32) -> (u32, &'a str) {
        self.functions[..self.functions.partition_point(|function| function.0 <= line)]
            .last()
            .copied()
            .unwrap_or_default()
    }

    /// The index of the likeliest call of one of `makers`, for code between the lines `around`.
    fn caller(&self, makers: &str, around: [u32; 2], is_taken: impl Fn(usize) -> bool) -> Option<usize> {
        let rank = |(index, call): (usize, &Call<'_>)| {
            let is_own = around.map(|line| self.function(line) == self.function(call.at));
            let distances = (0..2).filter(|&side| is_own[side]).map(|side| call.at.abs_diff(around[side]));
            let is_between = is_own == [true; 2] && (around[0]..=around[1]).contains(&call.at);
            let distance = if is_between { 0 } else { distances.min()? };
            let is_exact = starts(call.name, makers);
            (is_exact || starts(call.name, COMPOSITES)).then(|| (distance, is_taken(index), !is_exact, call.at, index))
        };
        self.calls.iter().enumerate().filter_map(rank).min().map(|(.., index)| index)
    }
}

fn starts(name: &str, prefixes: &str) -> bool {
    prefixes.split(' ').any(|prefix| name.starts_with(prefix))
}

impl Module {
    /// Gives the instructions that come from a Rust library the user's line as their caller. `sources` gives the text of
    /// a file that `.file` names.
    pub fn infer_callers(&mut self, is_library: fn(&str) -> bool, sources: &dyn Fn(&str) -> Option<String>) {
        let rust = self.0.files.iter().filter(|(_, path)| path.ends_with(".rs"));
        let (libraries, own): (Vec<_>, Vec<_>) = rust.partition(|(_, path)| is_library(path));
        let libraries: FxHashSet<u32> = libraries.into_iter().map(|(&file, _)| file).collect();
        let texts: Vec<_> = own.into_iter().filter_map(|(&file, path)| Some((file, sources(path)?))).collect();
        let own: FxHashMap<_, _> = texts.iter().map(|(file, text)| (*file, Source::read(text))).collect();
        for symbol in self.0.symbols.iter_mut().filter(|_| !own.is_empty()) {
            if let SymbolKind::Function(function) = &mut symbol.kind {
                infer(function, &libraries, &own);
            }
        }
    }
}

fn infer(function: &mut Function, libraries: &FxHashSet<u32>, sources: &FxHashMap<u32, Source<'_>>) {
    let Function { locs, statements, .. } = function;
    let own: Vec<Loc> = locs.iter().filter(|loc| loc.line > 0 && sources.contains_key(&loc.file)).copied().collect();
    let mut taken = FxHashSet::default();
    for (index, statement) in (0..).zip(statements) {
        let inner = statement.loc.map(|loc| locs[loc as usize]);
        let Some(inner) = inner.filter(|loc| libraries.contains(&loc.file) && loc.inlined_at.is_none()) else {
            continue;
        };
        let next = own.partition_point(|loc| loc.statement <= index);
        let Some(&before) = own.get(next.saturating_sub(1)) else { return };
        let after = own.get(next).filter(|after| after.file == before.file);
        let source = &sources[&before.file];
        // At the end of the code, any later call of that function may be the one.
        let last =
            source.calls.iter().map(|call| call.at).filter(|&at| source.function(at) == source.function(before.line));
        let makers = MAKERS.iter().find(|(mnemonics, _)| mnemonics.split(' ').any(|it| it == statement.mnemonic()));
        let call = makers.filter(|_| !statement.opcode.contains(".param")).and_then(|(_, makers)| {
            let around = [before.line, after.map(|after| after.line).or_else(|| last.max()).unwrap_or(before.line)];
            source.caller(makers, around, |call| taken.contains(&(before.file, call)))
        });
        // A composite goes on to make more instructions.
        taken.extend(call.filter(|&call| !starts(source.calls[call].name, COMPOSITES)).map(|call| (before.file, call)));
        let line = call.map_or(before.line, |call| source.calls[call].line);
        let caller = locs.len() as u32;
        locs.push(Loc { file: before.file, line, column: 0, inlined_at: None, depth: 0, statement: index });
        locs.push(Loc { inlined_at: Some(caller), depth: 1, statement: index, ..inner });
        statement.loc = Some(caller + 1);
    }
}

#[cfg(test)]
mod tests {
    use crate::Module;

    const SOURCE: &str = "fn publish(flag: &Atomic<u32>) {
        flag.store(1, Release);
    }
    pub extern \"ptx-kernel\" fn k(data: *mut u32, a: &Atomic<u32>, b: &Atomic<u32>) {
        *data = a.load(Relaxed); // a.store(0)
        fence::<Device>(Release);
        a.store(1, Relaxed);
        b.store(1, Relaxed);
        if b.load(Acquire) == 1 {
            _syncthreads();
            publish(b);
        }
    }
    fn other(a: &Atomic<u32>) { a.store(2, Relaxed) }";

    /// The line of the user's that each instruction gets. An instruction with 0 before it is the library's.
    fn lines(code: &[(u32, &str)], source: Option<&str>) -> Vec<u32> {
        let loc = |&(line, text): &(u32, &str)| match line {
            0 => format!(".loc 2 49 1\n{text};\n"),
            _ => format!(".loc 1 {line} 1\n{text};\n"),
        };
        let text = format!(
            ".version 8.6\n.target sm_90\n.entry k() {{\n.reg .b64 %d; .reg .b32 %r;\n{}}}\n\
             .file 1 \"lib.rs\"\n.file 2 \"atomic.rs\"",
            code.iter().map(loc).collect::<String>()
        );
        let mut module = Module::parse(&text).unwrap();
        module.infer_callers(|path| path == "atomic.rs", &|_| source.map(str::to_owned));
        let (_, kernel) = module.kernel(0);
        kernel.statements.iter().map(|it| module.0.places(kernel, it.loc.unwrap()).last().unwrap().line).collect()
    }

    #[test]
    fn a_librarys_instruction_is_at_the_call_that_makes_it() {
        let (load, store, other) = ("ld.u32 %r, [%d]", "st.u32 [%d], %r", "mov.u32 %r, 1");
        let code = [(4, other), (0, load), (5, store), (0, "fence.sc.gpu"), (0, store), (0, store), (0, load)];
        let code = [&code[..], &[(9, other), (0, "bar.sync 0"), (0, store), (13, "ret")]].concat();
        assert_eq!(lines(&code, Some(SOURCE)), [4, 5, 5, 6, 7, 8, 9, 9, 10, 2, 13]);
        assert_eq!(lines(&code[..3], None), [4, 49, 5]);
    }
}
