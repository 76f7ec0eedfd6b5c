//! The parameters of a function of CUDA C++ or HIP.

use super::tokens::{Token, closing, items, outermost};
use super::{Braced, Definition, declared};
use crate::params::{Declared, Meaning};

const QUALIFIERS: &[&str] = &[
    "const",
    "volatile",
    "__restrict__",
    "__restrict",
    "__grid_constant__",
    "struct",
    "class",
    "union",
    "enum",
    "typename",
    "register",
];
const KEYWORDS: &[&str] = &["signed", "unsigned", "char", "short", "int", "long", "bool", "float", "double", "void"];
const INTEGER_TYPEDEFS: &[&str] =
    &["size_t", "ssize_t", "ptrdiff_t", "int64_t", "uint64_t", "intptr_t", "uintptr_t", "intmax_t", "uintmax_t"];

pub(super) fn definition(tokens: &[Token<'_>], name: usize, count: usize) -> Option<Definition> {
    let Braced { lines, list, body } = Braced::at(tokens, name)?;
    let mut items = items(list);
    let is_pack = |item: &&[Token<'_>]| item.windows(3).any(|dots| dots.iter().all(|dot| dot.text == "."));
    let fits = match items.iter().position(is_pack) {
        Some(pack) => {
            items.truncate(pack);
            // A macro in place of a whole parameter may stand for any number of them.
            pack <= count && items.iter().all(|item| item.len() > 1 && item.iter().all(|token| token.text != "("))
        }
        None => items.len() == count,
    };
    if !fits || list.iter().any(Token::is_directive) {
        items.clear();
    }
    let macros: Vec<&str> = tokens.iter().filter_map(defined_macro).collect();
    Some(Definition { lines, params: items.iter().map(|item| parameter(item, body, &macros)).collect() })
}

fn defined_macro<'a>(token: &Token<'a>) -> Option<&'a str> {
    let rest = token.text.strip_prefix('#')?.trim_start().strip_prefix("define")?;
    rest.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next()
}

fn parameter(item: &[Token<'_>], body: &[Token<'_>], macros: &[&str]) -> Declared {
    let (words, is_array) = declarator(&item[..outermost(item, 0, "=").unwrap_or(item.len())]);
    let is_indirect = |token: &Token<'_>| matches!(token.text, "*" | "&");
    let has_star = outermost(&words, 0, "*").or(outermost(&words, 0, "&")).is_some();
    let name = words.split_last().and_then(|(last, ty)| {
        let follows = ty.last().filter(|before| before.text != ":")?;
        // Otherwise the last word may be a macro from a header, which says `__restrict__` or `[[maybe_unused]]`.
        let is_plain = (!has_star || is_indirect(follows)) && !looks_like_macro(last.text);
        let is_sure = is_plain || body.iter().any(|token| token.text == last.text);
        (last.is_name() && is_sure && !KEYWORDS.contains(&last.text) && !macros.contains(&last.text)).then_some(last)
    });
    let ty = &words[..words.len() - usize::from(name.is_some())];
    let is_integer = |token: &Token<'_>| KEYWORDS.contains(&token.text) || INTEGER_TYPEDEFS.contains(&token.text);
    let meaning = if is_array || has_star {
        Meaning::Pointer
    } else if ty.iter().any(is_integer) && ty.iter().all(|it| is_integer(it) || matches!(it.text, "std" | "cuda" | ":"))
    {
        Meaning::Number
    } else {
        Meaning::Unknown
    };
    declared(name, meaning)
}

fn looks_like_macro(name: &str) -> bool {
    name.starts_with("__") || name.len() > 1 && !name.contains(char::is_lowercase)
}

/// A parameter up to its name, without qualifiers and attributes, and whether it is an array.
fn declarator<'a>(mut rest: &[Token<'a>]) -> (Vec<Token<'a>>, bool) {
    let (mut words, mut angles) = (Vec::new(), 0);
    while let Some(token) = rest.first() {
        let next = rest.get(1).map_or("", |next| next.text);
        let mut taken = 1;
        match (token.text, next) {
            ("[", "[") => taken += closing(rest, 0).unwrap_or(0),
            ("__attribute__" | "alignas" | "__align__", "(") => taken += closing(rest, 1).unwrap_or(0),
            ("[", _) if angles == 0 => return (words, true),
            // The name of a pointer to a function or an array is inside the first parentheses.
            ("(", "*" | "&") if angles == 0 && words.last().is_some_and(|it: &Token<'_>| it.text != "decltype") => {
                (rest, taken) = (&rest[..closing(rest, 0).unwrap_or(1)], 1);
            }
            ("(", _) => {
                taken += closing(rest, 0).unwrap_or(0);
                words.extend(&rest[..taken]);
            }
            (text, _) if QUALIFIERS.contains(&text) => {}
            (text, _) => {
                angles += i32::from(text == "<") - i32::from(text == ">");
                words.push(*token);
            }
        }
        rest = &rest[taken..];
    }
    (words, false)
}
