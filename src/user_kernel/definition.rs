//! A macro that an annotation or the command line sets.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub(super) name: String,
    pub(super) value: String,
}

impl Definition {
    /// The value must end with its line, so that it cannot swallow the source after it.
    pub(super) fn new(name: &str, value: &str) -> Option<Self> {
        let value = value.trim();
        let leaves_its_line =
            value.contains(char::is_control) || value.contains("/*") || value.ends_with('\\') || value.ends_with("??/");
        (is_identifier(name) && !leaves_its_line).then(|| Self { name: name.into(), value: value.into() })
    }
}

impl FromStr for Definition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').unwrap_or((text, "1"));
        Self::new(name, value).ok_or("give NAME=VALUE, with a macro's name and a value of one line, such as TILE=16")
    }
}

impl fmt::Display for Definition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}={}", self.name, self.value)
    }
}

pub(super) fn is_identifier(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_ascii_digit())
        && word.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}
