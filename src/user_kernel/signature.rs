//! Finds the kernels in a source and checks their parameters, so that a mistake reads the same on every driver.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Mistake, Slider};

/// What every kernel takes first.
const FIXED: [(&str, Kind); 5] = [
    ("global float* dst", Kind::Floats),
    ("global const float* src", Kind::Floats),
    ("int src_width", Kind::Int),
    ("int src_height", Kind::Int),
    ("int dst_width", Kind::Int),
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""(?:\\.|[^"])*"|\w+|\S"#).expect("it is valid"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Floats,
    Int,
    Float,
    Other,
}

#[derive(Clone, Debug)]
pub struct Declared {
    pub name: String,
    pub kind: Kind,
    pub is_const: bool,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: String,
    pub line: usize,
    pub declared: Vec<Declared>,
}

/// One of those that follow the buffers and their sizes.
#[derive(Clone, Debug, PartialEq)]
pub struct KernelParameter {
    pub name: String,
    pub is_whole: bool,
    pub slider: Option<Slider>,
}

impl KernelParameter {
    pub fn range(&self) -> RangeInclusive<f64> {
        let limit: f64 = if self.is_whole { i32::MAX.into() } else { f32::MAX.into() };
        self.slider.as_ref().map_or(-limit..=limit, |slider| slider.least..=slider.most)
    }

    pub fn takes(&self, value: f64) -> bool {
        self.range().contains(&value) && (!self.is_whole || value.fract() == 0.0)
    }

    /// Whether it is given the output's height, and is not the user's to set.
    pub fn is_height(&self) -> bool {
        self.name == "dst_height" && self.is_whole && self.slider.is_none()
    }
}

/// With its line.
type Token<'a> = (&'a str, usize);

impl Signature {
    pub fn all_in(code: &[String]) -> Vec<Self> {
        let tokens = tokens(code);
        let starts = (0..tokens.len()).filter(|&index| ["kernel", "__kernel"].contains(&tokens[index].0));
        let mut found: Vec<Self> = Vec::new();
        for signature in starts.filter_map(|start| Self::parse(&tokens[start + 1..])) {
            // A prototype comes before its definition.
            found.retain(|earlier| earlier.name != signature.name);
            found.push(signature);
        }
        found
    }

    fn parse(tokens: &[Token]) -> Option<Self> {
        let tokens = without_attributes(tokens);
        let open = tokens.iter().position(|(word, _)| *word == "(")?;
        let (name, line) = tokens[open.checked_sub(1)?];
        let list = tokens[open + 1..].split(|(word, _)| *word == ")").next()?;
        let declare = |tokens: &[Token]| {
            let is_array = tokens.iter().any(|(word, _)| *word == "[");
            let (&(name, line), words) = tokens.split(|(word, _)| *word == "[").next()?.split_last()?;
            let words: Vec<&str> = words.iter().map(|(word, _)| word.trim_matches('_')).collect();
            let is_const = words.iter().take_while(|word| **word != "*").any(|word| *word == "const");
            let is_qualifier = |word: &&str| ["const", "restrict", "volatile", "private", "signed"].contains(word);
            let mut words: Vec<&str> = words.into_iter().filter(|word| !is_qualifier(word)).collect();
            words.extend(is_array.then_some("*"));
            let kind = match words[..] {
                ["global", "float", "*"] | ["float", "global", "*"] => Kind::Floats,
                ["int" | "uint" | "unsigned"] | ["unsigned", "int"] => Kind::Int,
                ["float"] => Kind::Float,
                _ => Kind::Other,
            };
            Some(Declared { name: name.into(), kind, is_const, line })
        };
        Some(Self {
            name: name.into(),
            line,
            declared: list.split(|(word, _)| *word == ",").filter_map(declare).collect(),
        })
    }

    pub fn choose(mut all: Vec<Self>, named: Option<&(usize, String)>) -> Result<Self, Mistake> {
        let names = all.iter().map(|signature| &*signature.name).collect::<Vec<_>>().join(", ");
        match (named, &all[..]) {
            (_, []) => Err((1, format!("There is no kernel in this file. Add `{}`", example("NAME")))),
            (Some((line, name)), _) => (all.into_iter().find(|signature| signature.name == *name))
                .ok_or((*line, format!("There is no kernel called {name}. After @kernel, name one of {names}"))),
            (None, [_]) => Ok(all.remove(0)),
            (None, [first, ..]) => Err((
                first.line,
                format!(
                    "This file has several kernels: {names}. Choose one with a comment, as in `// @kernel {}`",
                    first.name
                ),
            )),
        }
    }

    pub fn parameters(&self, sliders: &[Slider]) -> Result<Vec<KernelParameter>, Mistake> {
        let mend = format!("Begin the signature as `{}`", example(&self.name));
        for (index, (form, kind)) in FIXED.into_iter().enumerate() {
            let Some(found) = self.declared.get(index) else {
                return Err((self.line, format!("The kernel {} lacks the parameter `{form}`. {mend}", self.name)));
            };
            let is_misplaced = |(other, _): &(&str, _)| *other != form && other.ends_with(&format!(" {}", found.name));
            if found.kind != kind || index == 0 && found.is_const || FIXED.iter().any(is_misplaced) {
                let (number, name) = (index + 1, &found.name);
                return Err((found.line, format!("Parameter {number}, {name}, must be `{form}`. {mend}")));
            }
        }
        let own = &self.declared[FIXED.len()..];
        if let Some(Slider { name, line, .. }) =
            sliders.iter().find(|slider| own.iter().all(|own| own.name != slider.name))
        {
            return Err((
                *line,
                format!("The kernel has no parameter {name}. Add `float {name}` to its signature, or delete this line"),
            ));
        }
        let parameter = |Declared { name, kind, line, .. }: &Declared| {
            let (slider, is_whole) = (sliders.iter().find(|slider| slider.name == *name).cloned(), *kind == Kind::Int);
            let is_int = |number: &f64| f64::from(*number as i32) == *number;
            match &slider {
                _ if !is_whole && *kind != Kind::Float => {
                    Err((*line, format!("The parameter {name} must be an `int` or a `float`")))
                }
                _ if name.eq_ignore_ascii_case("file") => {
                    Err((*line, "`file` is the step's own parameter. Rename this one".into()))
                }
                Some(slider) if is_whole && ![slider.default, slider.least, slider.most].iter().all(is_int) => {
                    Err((slider.line, format!("{name} is an int. Give whole numbers here, or make it a float")))
                }
                _ => Ok(KernelParameter { name: name.clone(), is_whole, slider }),
            }
        };
        own.iter().map(parameter).collect()
    }
}

fn example(name: &str) -> String {
    format!("kernel void {name}({})", FIXED.map(|(form, _)| form).join(", "))
}

/// The words outside directives and `#if 0`, with plain macros and typedefs spelt out.
fn tokens(code: &[String]) -> Vec<Token<'_>> {
    const LONGEST_ALIAS: usize = 64;
    let (mut tokens, mut aliases) = (Vec::<Token>::new(), HashMap::<&str, Vec<&str>>::new());
    let (mut directive, mut are_off, mut typedef_start) = (String::new(), Vec::new(), None);
    let mut words = Vec::new();
    for (number, line) in (1..).zip(code) {
        words.extend(TOKEN.find_iter(line).map(|word| word.as_str()).filter(|word| *word != "\\"));
        if words.first() == Some(&"#") {
            directive += line;
            if line.trim_end().ends_with('\\') {
                continue;
            }
        }
        let spelt = |words: &[_]| -> Vec<&str> {
            words
                .iter()
                .flat_map(|word| aliases.get(word).map_or(std::slice::from_ref(word), Vec::as_slice))
                .copied()
                .collect()
        };
        match words[..] {
            ["#", "if" | "ifdef" | "ifndef", ..] => are_off.push(words[1..] == ["if", "0"]),
            ["#", "else" | "elif", ..] => are_off.last_mut().into_iter().for_each(|is_off| *is_off = false),
            ["#", "endif", ..] => drop(are_off.pop()),
            _ if are_off.contains(&true) => {}
            ["#", "define", name, ref body @ ..] if !directive.contains(&format!("{name}(")) => {
                let body = spelt(body);
                aliases.extend((body.len() <= LONGEST_ALIAS).then_some((name, body)));
            }
            ["#", ..] => {}
            _ => {
                // Twice, since a macro may use a name that is defined after it.
                for word in spelt(&spelt(&words)) {
                    if word == "typedef" {
                        typedef_start = Some(tokens.len() + 1);
                    } else if let Some(start) = typedef_start.take_if(|_| word == ";")
                        && let [body @ .., (name, _)] = &tokens[start..]
                        && body.len() <= LONGEST_ALIAS
                    {
                        aliases.insert(name, body.iter().map(|(word, _)| *word).collect());
                    }
                    tokens.push((word, number));
                }
            }
        }
        words.clear();
        directive.clear();
    }
    tokens
}

/// The tokens up to the end of a declaration, less each `__attribute__((...))`.
fn without_attributes<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    const LONGEST_DECLARATION: usize = 2048;
    let mut depth = None;
    let is_kept = |(word, _): &Token| {
        let was_inside = depth.is_some();
        depth = match (*word, depth) {
            ("__attribute__" | "__attribute", _) => Some(0),
            (")", Some(1)) => None,
            (word, depth) => depth.map(|depth| depth + i32::from(word == "(") - i32::from(word == ")")),
        };
        !was_inside && depth.is_none()
    };
    let declaration =
        tokens.iter().copied().take(LONGEST_DECLARATION).take_while(|(word, _)| !["{", ";"].contains(word));
    declaration.filter(is_kept).collect()
}
