//! Finds the kernels in a source, and the types of their parameters.

use std::ops::Range;
use std::rc::Rc;

use super::Number;
use super::body::Body;
use super::preprocessor::{Code, Token};

const LONGEST_DECLARATION: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A pointer to global or constant memory. Its elements may be of a type that is no `Number`.
    Buffer {
        element: Option<Number>,
        is_read_only: bool,
    },
    Image {
        is_read_only: bool,
    },
    Local,
    Sampler,
    Scalar(Number),
    /// `int2` or `uint2`.
    Pair,
    Other,
}

#[derive(Clone, Debug)]
pub struct Declared {
    pub name: String,
    pub kind: Kind,
    /// The type without its qualifiers, for messages.
    pub type_name: String,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: String,
    pub line: usize,
    pub declared: Vec<Declared>,
    pub body: Body,
}

impl Signature {
    pub fn all_in(code: &Code) -> Vec<Self> {
        let tokens = &code.tokens;
        let mut found: Vec<Self> = Vec::new();
        let mut outside_kernels = Vec::new();
        let mut next = 0;
        while let Some(Token { text, .. }) = tokens.get(next) {
            next += 1;
            if !["kernel", "__kernel"].contains(&text.as_str()) {
                outside_kernels.push(text.clone());
            } else if let Some((signature, length)) = Self::parse(&tokens[next..], code) {
                // A prototype comes before its definition.
                found.retain(|earlier| earlier.name != signature.name);
                found.push(signature);
                next += length;
            }
        }
        let outside_kernels: Rc<[String]> = outside_kernels.into();
        for signature in &mut found {
            signature.body.helpers = outside_kernels.clone();
        }
        found
    }

    /// Also returns how many of the tokens the kernel takes.
    fn parse(tokens: &[Token], code: &Code) -> Option<(Self, usize)> {
        let end = tokens.iter().take(LONGEST_DECLARATION).position(|token| token.text == "{" || token.text == ";")?;
        let declaration = without_attributes(&tokens[..end]);
        let open = declaration.iter().position(|token| token.text == "(")?;
        let name = &declaration[open.checked_sub(1)?];
        let list = declaration[open + 1..].split(|token| token.text == ")").next()?;
        let declared = list.split(|token| token.text == ",").filter_map(|tokens| declare(tokens, code)).collect();
        let block = block_at(tokens, end);
        let own = tokens[block.clone()].iter().map(|token| token.text.clone()).collect();
        let body = Body { own, helpers: Rc::default() };
        Some((Self { name: name.text.clone(), line: name.line, declared, body }, block.end))
    }
}

/// Where the braces that open at `start` end. The two branches of an `#if` can leave them unbalanced.
fn block_at(tokens: &[Token], start: usize) -> Range<usize> {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(start) {
        match token.text.as_str() {
            "{" => depth += 1,
            "}" => depth -= 1,
            "kernel" | "__kernel" => return start..index,
            _ => {}
        }
        if depth == 0 {
            return start..index;
        }
    }
    start..tokens.len()
}

fn without_attributes(tokens: &[Token]) -> Vec<Token> {
    let mut kept = Vec::new();
    let mut depth_in_attribute = None;
    for token in tokens {
        match (token.text.as_str(), depth_in_attribute) {
            ("__attribute__" | "__attribute", _) => depth_in_attribute = Some(0),
            (_, None) => kept.push(token.clone()),
            ("(", Some(depth)) => depth_in_attribute = Some(depth + 1),
            (")", Some(1)) => depth_in_attribute = None,
            (")", Some(depth)) => depth_in_attribute = Some(depth - 1),
            _ => {}
        }
    }
    kept
}

fn declare(tokens: &[Token], code: &Code) -> Option<Declared> {
    let (name, before_name) = tokens.split(|token| token.text == "[").next()?.split_last()?;
    if before_name.is_empty() {
        return None;
    }
    let mut words: Vec<&str> = Vec::new();
    for Token { text, .. } in before_name {
        let spelt = code.typedefs.get(text).map_or(std::slice::from_ref(text), Vec::as_slice);
        words.extend(spelt.iter().map(|word| word.trim_matches('_')));
    }
    if tokens.iter().any(|token| token.text == "[") {
        words.push("*");
    }
    let (kind, type_name) = kind_of(&words);
    Some(Declared { name: name.text.clone(), kind, type_name, line: name.line })
}

fn kind_of(words: &[&str]) -> (Kind, String) {
    const SPACES: [&str; 4] = ["global", "constant", "local", "private"];
    const QUALIFIERS: [&str; 5] = ["const", "restrict", "volatile", "read_only", "write_only"];
    let stars = words.iter().filter(|word| **word == "*").count();
    let before_star = words.split(|word| *word == "*").next().unwrap_or_default();
    let has = |qualifier: &str| before_star.contains(&qualifier);
    let mut base = before_star.to_vec();
    base.retain(|word| !SPACES.contains(word) && !QUALIFIERS.contains(word));
    let kind = match (stars, &base[..]) {
        (1, _) if has("local") => Kind::Local,
        (1, _) if has("global") || has("constant") => {
            Kind::Buffer { element: Number::spelt(&base), is_read_only: has("const") || has("constant") }
        }
        (0, ["image2d_t"]) => Kind::Image { is_read_only: !has("write_only") },
        (0, ["sampler_t"]) => Kind::Sampler,
        (0, ["int2" | "uint2"]) => Kind::Pair,
        (0, _) => Number::spelt(&base).map_or(Kind::Other, Kind::Scalar),
        _ => Kind::Other,
    };
    (kind, base.join(" ") + &"*".repeat(stars))
}
