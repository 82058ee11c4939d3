//! Enough of C's preprocessor to read signatures as a compiler will: conditions, and macros without parameters.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::Number;
use super::definition::is_identifier;
use super::expression::evaluate;

static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:\\.|[^"])*"|'(?:\\.|[^'])*'|\w+|&&|\|\||<<|>>|[<>=!]=|\S"#).expect("it is valid")
});

/// Names that start so may be a driver's own macros.
const DRIVER_PREFIXES: [&str; 9] = ["_", "cl_", "CL_", "CLK_", "FP_", "FLT_", "DBL_", "M_", "POCL"];
/// Every driver defines these.
const ALWAYS_DEFINED: [&str; 2] = ["__OPENCL_VERSION__", "__OPENCL_C_VERSION__"];
/// Stands for a type that one driver would read differently from another.
pub const UNCERTAIN_TYPE: &str = "a type that depends on the driver";
/// Longer macros are no part of a signature, and expanding them could go on without limit.
const LONGEST_MACRO: usize = 64;

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub line: usize,
}

/// A source's words, outside directives and the branches that are left out.
#[derive(Default)]
pub struct Code {
    pub tokens: Vec<Token>,
    pub typedefs: HashMap<String, Vec<String>>,
    /// One that is defined but not expanded here stands for itself.
    macros: HashMap<String, Vec<String>>,
    /// The macros that were set under a condition that only a driver can decide.
    uncertain_macros: HashSet<String>,
    conditions: Vec<Condition>,
    typedef_start: Option<usize>,
}

/// An open `#if`. `None` is what only a driver can decide, and then every branch is read.
struct Condition {
    holds: Option<bool>,
    earlier_branch_held: Option<bool>,
}

pub fn split_words(text: &str) -> Vec<String> {
    WORD.find_iter(text).map(|word| word.as_str().to_owned()).filter(|word| word != "\\").collect()
}

pub fn run(lines: &[String]) -> Code {
    let mut code = Code::default();
    let mut directive = String::new();
    for (number, line) in (1..).zip(lines) {
        if directive.is_empty() && !line.trim_start().starts_with('#') {
            code.add_line(line, number);
            continue;
        }
        directive += line;
        if !line.trim_end().ends_with('\\') {
            code.obey(&std::mem::take(&mut directive));
        }
    }
    code
}

impl Code {
    pub fn expand(&self, words: &[String]) -> Vec<String> {
        let mut expanded = Vec::new();
        for word in words {
            self.expand_word(word, 0, expanded.len() + 4 * LONGEST_MACRO, &mut expanded);
        }
        expanded
    }

    fn expand_word(&self, word: &String, depth: usize, most_words: usize, expanded: &mut Vec<String>) {
        const DEEPEST: usize = 4;
        match self.macros.get(word) {
            Some(body) if depth < DEEPEST && expanded.len() < most_words => {
                for inner in body {
                    self.expand_word(inner, depth + 1, most_words, expanded);
                }
            }
            _ => expanded.push(word.clone()),
        }
    }

    fn is_left_out(&self) -> bool {
        self.conditions.iter().any(|condition| condition.holds == Some(false))
    }

    fn is_uncertain(&self) -> bool {
        self.conditions.iter().any(|condition| condition.holds.is_none())
    }

    fn add_line(&mut self, line: &str, number: usize) {
        if self.is_left_out() {
            return;
        }
        for text in self.expand(&split_words(line)) {
            if text == "typedef" {
                self.typedef_start = Some(self.tokens.len() + 1);
            } else if let Some(start) = self.typedef_start.take_if(|_| text == ";") {
                self.add_typedef(start);
            }
            self.tokens.push(Token { text, line: number });
        }
    }

    fn add_typedef(&mut self, start: usize) {
        let Some((name, words)) = self.tokens[start..].split_last() else { return };
        let mut body = Vec::new();
        for Token { text, .. } in words {
            body.extend(self.typedefs.get(text).cloned().unwrap_or_else(|| vec![text.clone()]));
        }
        if body.len() <= LONGEST_MACRO && !body.iter().any(|word| word == "{") {
            let body = self.reconcile(self.typedefs.get(&name.text), body);
            self.typedefs.insert(name.text.clone(), body);
        }
    }

    /// A buffer of the wrong type would give wrong pixels and no error, so a type is never guessed.
    fn reconcile(&self, earlier: Option<&Vec<String>>, body: Vec<String>) -> Vec<String> {
        let names_a_number = body.iter().any(|word| Number::spelt(&[word]).is_some());
        if self.is_uncertain() && names_a_number && earlier.is_some_and(|earlier| *earlier != body) {
            return vec![UNCERTAIN_TYPE.into()];
        }
        body
    }

    fn obey(&mut self, directive: &str) {
        let words = split_words(directive);
        let [_, keyword, rest @ ..] = &words[..] else { return };
        match (keyword.as_str(), rest) {
            ("if", _) => self.open(self.decide(rest)),
            ("ifdef", [name, ..]) => self.open(self.is_defined(name)),
            ("ifndef", [name, ..]) => self.open(self.is_defined(name).map(|is_defined| !is_defined)),
            ("elif", _) => self.next_branch(self.decide(rest)),
            ("else", _) => self.next_branch(Some(true)),
            ("endif", _) => drop(self.conditions.pop()),
            _ if self.is_left_out() => {}
            ("define", [name, body @ ..]) => {
                let has_parameters = directive.contains(&format!("{name}("));
                let is_expanded = !has_parameters && body.len() <= LONGEST_MACRO;
                let body = if is_expanded { body.to_vec() } else { vec![name.clone()] };
                self.macros.insert(name.clone(), self.reconcile(self.macros.get(name), body));
                if self.is_uncertain() {
                    self.uncertain_macros.insert(name.clone());
                }
            }
            ("undef", [name, ..]) => drop(self.macros.remove(name)),
            _ => {}
        }
    }

    fn open(&mut self, holds: Option<bool>) {
        self.conditions.push(Condition { holds, earlier_branch_held: Some(false) });
    }

    fn next_branch(&mut self, holds: Option<bool>) {
        let Some(condition) = self.conditions.last_mut() else { return };
        condition.earlier_branch_held = match (condition.earlier_branch_held, condition.holds) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (Some(false), Some(false)) => Some(false),
            _ => None,
        };
        condition.holds = match (condition.earlier_branch_held, holds) {
            (Some(true), _) | (_, Some(false)) => Some(false),
            (Some(false), Some(true)) => Some(true),
            _ => None,
        };
    }

    fn is_defined(&self, name: &str) -> Option<bool> {
        if self.uncertain_macros.contains(name) {
            return None;
        }
        if self.macros.contains_key(name) || ALWAYS_DEFINED.contains(&name) {
            return Some(true);
        }
        // An include guard such as `_BLUR_H_` is the user's own.
        let is_guard = name.trim_end_matches('_').ends_with("_H");
        let may_be_the_drivers = DRIVER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_guard;
        (!may_be_the_drivers).then_some(false)
    }

    fn decide(&self, condition: &[String]) -> Option<bool> {
        let mut words = Vec::new();
        let mut rest = condition;
        while let [word, after @ ..] = rest {
            rest = after;
            if word != "defined" {
                self.is_defined(word)?;
                words.push(word.clone());
                continue;
            }
            let (name, length) = if rest.first()? == "(" { (rest.get(1)?, 3) } else { (&rest[0], 1) };
            words.push(u8::from(self.is_defined(name)?).to_string());
            rest = rest.get(length..)?;
        }
        let words = self.expand(&words);
        let value_of = |name: &str| (is_identifier(name) && self.is_defined(name) == Some(false)).then_some(0);
        let (value, length) = evaluate(&words, &value_of)?;
        (length == words.len()).then_some(value != 0)
    }
}
