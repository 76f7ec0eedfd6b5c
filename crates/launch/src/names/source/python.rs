//! The parameters of a Triton kernel.
//!
//! Triton compiles away each `constexpr`, and also each argument that is `None` or 1, which the source does not show.

use super::tokens::{Token, closing, items};
use super::{Definition, declared};
use crate::params::Meaning;

/// The most pointers that Triton adds after a kernel's own parameters.
const SCRATCH_POINTERS: usize = 2;

pub(super) fn definition(tokens: &[Token<'_>], name: usize, count: usize) -> Option<Definition> {
    let def = tokens[name - 1];
    (def.text == "def" && tokens.get(name + 1)?.text == "(").then_some(())?;
    let close = closing(tokens, name + 1)?;
    let rest = statements(&tokens[close + 1..]);
    let body: Vec<_> = rest.into_iter().skip(1).take_while(|statement| statement[0].column > def.column).collect();
    let end = body.last().and_then(|statement| statement.last()).unwrap_or(&tokens[close]).line;

    let items = items(&tokens[name + 2..close]);
    let passed = items.iter().filter(|item| !item.iter().any(|token| token.text.ends_with("constexpr")));
    let mut names: Vec<_> = passed.map_while(|item| item.first().filter(|name| name.is_name())).collect();
    // A tuple or a tensor descriptor becomes several parameters.
    let is_compound = |name: &&Token<'_>| {
        let mut uses =
            body.iter().flat_map(|statement| statement.windows(3)).filter(|words| words[0].text == name.text);
        uses.any(|words| match (words[1].text, words[2].text) {
            ("[", _) => true,
            (mark, member) => mark == "." && !matches!(member, "dtype" | "type" | "to"),
        })
    };
    if names.len() + SCRATCH_POINTERS != count || names.iter().any(is_compound) {
        let sure = unconditional(&body);
        let pointers = names.iter().take_while(|name| is_pointer(name.text, &sure, &body)).count();
        names.truncate(pointers.min(count));
    }
    let params = names.into_iter().map(|name| declared(Some(name), Meaning::Unknown)).collect();
    Some(Definition { lines: def.line..=end, params })
}

/// The logical lines, none of them empty.
fn statements<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut depth = 0;
    let continues = |before: &Token<'_>, next: &Token<'_>| {
        depth += before.nesting();
        depth > 0 || before.text == "\\" || next.line <= before.line + before.text.matches('\n').count() as u32
    };
    tokens.chunk_by(continues).collect()
}

/// The statements that are compiled whatever the constants are.
fn unconditional<'t, 'a>(body: &[&'t [Token<'a>]]) -> Vec<&'t [Token<'a>]> {
    let (mut sure, mut condition) = (Vec::new(), None);
    for &statement in body.iter().take_while(|statement| statement.iter().all(|token| token.text != "return")) {
        condition = condition.filter(|&column| statement[0].column > column);
        if statement.iter().any(|token| matches!(token.text, "if" | "elif" | "else" | "static_range")) {
            condition = condition.or(Some(statement[0].column));
        }
        sure.extend(condition.is_none().then_some(statement));
    }
    sure
}

/// Whether `name` is the base of an address, itself or through one variable. It is then neither `None` nor 1.
fn is_pointer(name: &str, sure: &[&[Token<'_>]], body: &[&[Token<'_>]]) -> bool {
    let is_base = |name: &str, statements: &[&[Token<'_>]]| {
        statements.iter().flat_map(|statement| statement.windows(4)).any(|words| {
            let call = words[0].text;
            (matches!(call, "load" | "store" | "make_block_ptr") || call.starts_with("atomic_"))
                && (words[1].text, words[2].text) == ("(", name)
                && matches!(words[3].text, "+" | "," | ")")
        })
    };
    let derives = |statement: &&[Token<'_>]| match statement {
        [to, Token { text: "=", .. }, from, Token { text: "+", .. }, ..] => from.text == name && is_base(to.text, body),
        _ => false,
    };
    is_base(name, sure) || sure.iter().any(derives)
}
