//! One spelling for a C++ name, whether a user wrote it or a demangler did.

/// Typedefs as they are on 64-bit Linux, and types that can be written in several ways. The first match counts.
const SYNONYMS: &[(&str, &str)] = &[
    ("long long int", "long long"),
    ("long int", "long"),
    ("short int", "short"),
    ("unsigned int", "unsigned"),
    ("signed int", "int"),
    ("size_t", "unsigned long"),
    ("ptrdiff_t", "long"),
    ("int8_t", "signed char"),
    ("int16_t", "short"),
    ("int32_t", "int"),
    ("int64_t", "long"),
    ("uint8_t", "unsigned char"),
    ("uint16_t", "unsigned short"),
    ("uint32_t", "unsigned"),
    ("uint64_t", "unsigned long"),
    ("half", "__half"),
    ("nv_bfloat16", "__nv_bfloat16"),
    ("true", "1"),
    ("false", "0"),
];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// `text` without blanks. In its template arguments and signature, a number is decimal with no cast or suffix, a
/// typedef is its type, and `const` follows what it qualifies.
pub fn canonical(text: &str) -> String {
    let (name, mut rest) = text.split_at(text.find('<').or(text.rfind('(')).unwrap_or(text.len()));
    let mut tokens: Vec<String> = Vec::new();
    while let Some(first) = rest.chars().next() {
        let length = match rest.as_bytes() {
            [b'\'', _, b'\'', ..] => 3,
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        rest = after;
        if first.is_whitespace() {
            continue;
        }
        let number = number(token);
        if number.is_some() {
            remove_cast(&mut tokens);
        }
        tokens.push(number.map_or_else(|| token.to_owned(), |number| number.to_string()));
    }
    name.split_whitespace().collect::<String>() + &with_const_last(&plain_types(&tokens))
}

fn number(token: &str) -> Option<u64> {
    if let [b'\'', character, b'\''] = token.as_bytes() {
        return Some((*character).into());
    }
    let lower = token.to_ascii_lowercase();
    let digits = lower.trim_end_matches(['u', 'l']);
    digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

/// Removes the `(type)` before a number, whose sign may have been read.
fn remove_cast(tokens: &mut Vec<String>) {
    let end = tokens.len() - usize::from(tokens.last().is_some_and(|token| token == "-"));
    if tokens[..end].last().is_some_and(|token| token == ")") {
        let start = tokens[..end].iter().rposition(|token| token == "(").unwrap_or(0);
        tokens.drain(start..end);
    }
}

fn plain_types(mut tokens: &[String]) -> Vec<&str> {
    let starts = |tokens: &[String], words: &str| {
        let count = words.split(' ').count();
        tokens.get(..count).is_some_and(|first| first.iter().eq(words.split(' '))).then_some(count)
    };
    let mut plain = Vec::new();
    while let Some(first) = tokens.first() {
        let synonym = SYNONYMS.iter().find_map(|(from, to)| Some((starts(tokens, from)?, *to)));
        if synonym.is_some() && plain.ends_with(&["std", ":", ":"]) {
            plain.truncate(plain.len() - 3);
        }
        let (count, words) = synonym.unwrap_or((1, first));
        plain.push(words);
        tokens = &tokens[count..];
    }
    plain
}

fn with_const_last(tokens: &[&str]) -> String {
    // For each open bracket, whether a `const` waits for the end of its type.
    let (mut text, mut waits) = (String::new(), vec![false]);
    for &token in tokens {
        let Some(waiting) = waits.last_mut() else { break };
        if token == "const" {
            *waiting = true;
            continue;
        } else if matches!(token, "*" | "&" | "," | ">" | ")") && std::mem::take(waiting) {
            text.push_str("const");
        }
        match token {
            "<" | "(" => waits.push(false),
            ">" | ")" if waits.len() > 1 => drop(waits.pop()),
            _ => {}
        }
        text.extend(token.split(' '));
    }
    text
}
