//! What a kernel's statements tell of how it expects to be called.

use std::collections::HashSet;
use std::rc::Rc;

use crate::picture::SampleType;

const WORK_ITEM_FUNCTIONS: [&str; 6] =
    ["get_global_id", "get_global_size", "get_group_id", "get_local_id", "get_local_size", "get_num_groups"];

/// It is empty for a SPIR-V module.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub own: Vec<String>,
    /// All of the file that is outside its kernels.
    pub helpers: Rc<[String]>,
}

impl Body {
    /// Whether it asks for its place along the first dimension, and along no other.
    pub fn is_one_dimensional(&self) -> bool {
        let mut dimensions = Vec::new();
        for words in self.own.windows(3).chain(self.helpers.windows(3)) {
            if WORK_ITEM_FUNCTIONS.contains(&words[0].as_str()) {
                dimensions.push(&words[2]);
            }
        }
        !dimensions.is_empty() && dimensions.iter().all(|dimension| *dimension == "0")
    }

    /// Whether it calls the first dimension its row, and the second its column, as with `rowIndex` or `posy`.
    pub fn is_transposed(&self) -> bool {
        let is_named = |dimension: &str, word: &str, last_letter: char| {
            let mut names = self.names_of_id(dimension).into_iter().map(|name| name.to_lowercase());
            names.any(|name| name.contains(word) || name.ends_with(last_letter))
        };
        is_named("0", "row", 'y') && is_named("1", "col", 'x')
    }

    /// Whether it has a `local` variable that is no pointer. A module's statements are not known, so it may.
    pub fn declares_local_memory(&self) -> bool {
        let is_local = |word: &String| word == "local" || word == "__local";
        let declares = |statement: &[String]| {
            let before_size = statement.split(|word| word == "[" || word == "=").next().unwrap_or_default();
            before_size.iter().any(is_local) && !before_size.iter().any(|word| word == "*")
        };
        self.own.is_empty() || self.own.split(|word| word == ";").any(declares)
    }

    /// The variables that are set to `get_global_id(dimension)`.
    fn names_of_id(&self, dimension: &str) -> Vec<&String> {
        let call = ["=", "get_global_id", "(", dimension];
        self.own.windows(5).filter(|words| words[1..] == call).map(|words| &words[0]).collect()
    }

    /// Whether the parameter is unused, is multiplied by a row's number, or helps to find a pixel of `buffer`.
    pub fn may_be_row_length(&self, parameter: &String, buffer: &String) -> bool {
        let rows = self.names_of_id("1");
        let is_product_with_row = |words: &[String]| {
            words[1] == "*" && words.contains(parameter) && rows.iter().any(|row| words.contains(row))
        };
        !self.own.contains(parameter)
            || self.own.windows(3).any(is_product_with_row)
            || self.words_of_addresses(buffer).contains(parameter)
    }

    /// The words in the buffer's indices or added to it as a pointer, and those that their variables are set from.
    fn words_of_addresses(&self, buffer: &String) -> HashSet<&String> {
        let mut found = HashSet::new();
        for (index, words) in self.own.windows(2).enumerate() {
            let rest = &self.own[index + 2..];
            match words[1].as_str() {
                _ if words[0] != *buffer => {}
                "[" | "+" => found.extend(expression_at(rest)),
                // A helper is given the buffer, and presumably its sizes after it.
                "," => found.extend(rest.iter().take_while(|word| *word != ")" && *word != "(")),
                _ => {}
            }
        }
        // A variable is set before it is used, so one sweep from the end follows a chain of them.
        for (index, words) in self.own.windows(2).enumerate().rev() {
            if words[1] == "=" && found.contains(&words[0]) {
                found.extend(expression_at(&self.own[index + 2..]));
            }
        }
        found
    }

    /// The types that calls such as `read_imagef` give or take for this image. `verb` is "read" or "write".
    pub fn image_types(&self, verb: &str, image: &String) -> Vec<SampleType> {
        let mut types = Vec::new();
        let direct = self.own.windows(3).filter(|words| words[2] == *image);
        types.extend(direct.filter_map(|words| image_type(verb, &words[0])));
        if types.is_empty() {
            types.extend(self.own.iter().chain(self.helpers.iter()).filter_map(|word| image_type(verb, word)));
        }
        types.dedup();
        types
    }
}

/// The words up to the comma, semicolon or closing bracket that ends the expression which they begin with.
fn expression_at(words: &[String]) -> &[String] {
    let mut depth = 0;
    for (index, word) in words.iter().enumerate() {
        match word.as_str() {
            "(" | "[" => depth += 1,
            ")" | "]" | "," if depth == 0 => return &words[..index],
            ")" | "]" => depth -= 1,
            ";" => return &words[..index],
            _ => {}
        }
    }
    words
}

fn image_type(verb: &str, function: &str) -> Option<SampleType> {
    match function.strip_prefix(verb)? {
        "_imagef" | "_imageh" => Some(SampleType::F32),
        "_imageui" => Some(SampleType::U16),
        "_imagei" => Some(SampleType::I16),
        _ => None,
    }
}
