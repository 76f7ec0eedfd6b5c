//! The question that a test asks about its outcomes.

use crate::parse::Parser;
use crate::tokens::Parsed;
use std::cmp::Ordering;
use std::collections::BTreeSet;

const MAX_NESTING: u32 = 200;

/// How many outcomes must match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// `exists`: at least one.
    Exists,
    /// `~exists`: none.
    NotExists,
    /// `forall`: all.
    Forall,
}

/// A test's final condition, with its `filter`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// Its quantifier.
    pub quantifier: Quantifier,
    /// As written, quantifier included, on one line.
    pub text: String,
    /// Where it starts, from 1.
    pub line: u32,
    /// With its `locations` and `filter`.
    pub(crate) whole_text: String,
    formula: Formula,
    filter: Formula,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Term {
    Column(usize),
    Constant(i32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Formula {
    Compare(Term, Ordering, Term),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

const TRUE: Formula = Formula::All(Vec::new());

impl Formula {
    fn holds(&self, outcome: &[i64]) -> bool {
        let value = |term| match term {
            Term::Column(column) => outcome[column],
            Term::Constant(value) => i64::from(value),
        };
        match self {
            Formula::Compare(left, order, right) => value(*left).cmp(&value(*right)) == *order,
            Formula::Not(inner) => !inner.holds(outcome),
            Formula::All(parts) => parts.iter().all(|part| part.holds(outcome)),
            Formula::Any(parts) => parts.iter().any(|part| part.holds(outcome)),
        }
    }
}

impl Condition {
    /// Whether the test has a `filter`.
    pub fn has_filter(&self) -> bool {
        self.filter != TRUE
    }

    /// Whether `outcome`, with a value for each of the test's columns, passes the test's `filter`.
    pub fn admits(&self, outcome: &[i64]) -> bool {
        self.filter.holds(outcome)
    }

    /// Whether `outcome` satisfies the formula under the quantifier. One that the filter rejects decides nothing: it
    /// matches under `forall`, and does not under the others.
    pub fn matches(&self, outcome: &[i64]) -> bool {
        if self.admits(outcome) { self.formula.holds(outcome) } else { self.quantifier == Quantifier::Forall }
    }

    /// Whether `outcome` decides the condition alone: it satisfies an `exists`, or violates a `~exists` or a `forall`.
    pub fn is_settled_by(&self, outcome: &[i64]) -> bool {
        self.matches(outcome) != (self.quantifier == Quantifier::Forall)
    }

    /// Whether the condition is true of a test with these `outcomes`.
    pub fn holds(&self, outcomes: &BTreeSet<Vec<i64>>) -> bool {
        let mut matches = outcomes.iter().map(|outcome| self.matches(outcome));
        match self.quantifier {
            Quantifier::Exists => matches.any(|matches| matches),
            Quantifier::NotExists => !matches.any(|matches| matches),
            Quantifier::Forall => matches.all(|matches| matches),
        }
    }
}

impl Parser<'_> {
    pub fn condition(&mut self) -> Parsed<Condition> {
        let (mut filters, mut listed, begin) = (Vec::new(), false, self.tokens.at);
        loop {
            if self.tokens.eat("filter") {
                filters.push(self.disjunction(0)?);
            } else if self.tokens.eat("locations") {
                listed = true;
                self.tokens.expect("[")?;
                while !self.tokens.eat("]") {
                    self.column()?;
                    let _ = self.tokens.eat(";") || self.tokens.eat(",");
                }
            } else {
                break;
            }
            self.tokens.eat(";");
        }
        let (start, first, filter) = (self.tokens.at, self.tokens.take(), Formula::All(filters));
        let quantifier = match first.text {
            "exists" => Quantifier::Exists,
            "forall" => Quantifier::Forall,
            "~" | "not" => self.tokens.expect("exists").map(|()| Quantifier::NotExists)?,
            "" if listed => {
                let (text, whole_text) = ("forall (true)".into(), self.tokens.text_since(begin));
                let quantifier = Quantifier::Forall;
                return Ok(Condition { quantifier, text, whole_text, line: first.line, formula: TRUE, filter });
            }
            _ => return Err(first.expected("`exists`, `~exists` or `forall`")),
        };
        let formula = self.disjunction(0)?;
        let (text, whole_text) = (self.tokens.text_since(start), self.tokens.text_since(begin));
        self.tokens.eat(";");
        match self.tokens.peek(0) {
            end if end.text.is_empty() => {
                Ok(Condition { quantifier, text, whole_text, line: first.line, formula, filter })
            }
            more => Err(more.expected("the end of the test")),
        }
    }

    fn disjunction(&mut self, depth: u32) -> Parsed<Formula> {
        let mut parts = vec![self.conjunction(depth)?];
        while self.tokens.eat("\\/")
            || (self.tokens.peek(1).text == "|" && self.tokens.eat("|") && self.tokens.eat("|"))
        {
            parts.push(self.conjunction(depth)?);
        }
        Ok(Formula::Any(parts))
    }

    fn conjunction(&mut self, depth: u32) -> Parsed<Formula> {
        let mut parts = vec![self.atom(depth)?];
        while self.tokens.eat("/\\") || self.tokens.eat("&&") {
            parts.push(self.atom(depth)?);
        }
        Ok(Formula::All(parts))
    }

    fn atom(&mut self, depth: u32) -> Parsed<Formula> {
        if depth > MAX_NESTING {
            return Err(self.tokens.peek(0).error(format!("the condition is nested more than {MAX_NESTING} deep")));
        }
        if self.tokens.eat("~") || self.tokens.eat("!") || self.tokens.eat("not") {
            return Ok(Formula::Not(self.atom(depth + 1)?.into()));
        } else if self.tokens.eat("(") {
            let inner = self.disjunction(depth + 1)?;
            return self.tokens.expect(")").map(|()| inner);
        } else if self.tokens.eat("true") {
            return Ok(TRUE);
        } else if self.tokens.eat("false") {
            return Ok(Formula::Any(Vec::new()));
        }
        let (left, operator) = (self.term()?, self.tokens.take());
        let order = match operator.text {
            "=" | "==" | "!=" => Ordering::Equal,
            "<" | ">=" => Ordering::Less,
            ">" | "<=" => Ordering::Greater,
            _ => return Err(operator.expected("a comparison such as `==`")),
        };
        let compare = Formula::Compare(left, order, self.term()?);
        Ok(if matches!(operator.text, "!=" | ">=" | "<=") { Formula::Not(compare.into()) } else { compare })
    }

    fn term(&mut self) -> Parsed<Term> {
        if self.tokens.peek(0).is_number() && self.tokens.peek(1).text != ":" {
            self.tokens.number().map(Term::Constant)
        } else {
            self.column().map(Term::Column)
        }
    }
}
