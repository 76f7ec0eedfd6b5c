//! The parameters of a Rust function.

use super::tokens::{Token, items, outermost};
use super::{Braced, Definition, declared};
use crate::params::{Declared, Meaning};

pub(super) fn definition(tokens: &[Token<'_>], name: usize, count: usize) -> Option<Definition> {
    let Braced { lines, list, .. } = Braced::at(tokens, name).filter(|_| tokens[name - 1].text == "fn")?;
    let mut items = items(list);
    // A `cfg` may remove a parameter.
    if items.len() != count || list.iter().any(|token| token.text == "#") {
        items.clear();
    }
    Some(Definition { lines, params: items.into_iter().map(parameter).collect() })
}

fn parameter(item: &[Token<'_>]) -> Declared {
    let Some(colon) = outermost(item, 0, ":") else { return Declared::default() };
    let name = match &item[..colon] {
        [name] | [Token { text: "mut", .. }, name] if name.is_name() && name.text != "_" => Some(name),
        _ => None,
    };
    let ty: Vec<_> = item[colon + 1..].iter().map(|token| token.text).collect();
    let meaning = match ty[..] {
        ["usize" | "isize" | "u64" | "i64"] => Meaning::Number,
        ["*", "const" | "mut", word, ..] if word != "[" => Meaning::Pointer,
        _ => Meaning::Unknown,
    };
    declared(name, meaning)
}
