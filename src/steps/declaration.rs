//! A step is declared once. The widgets, the command line, recipe files, the tests and the manual all read this.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Operation, Shape, Step};
use crate::error::Result;

pub struct Declaration {
    pub name: &'static str,
    pub help: &'static str,
    pub parameters: &'static [Parameter],
    /// Settings that between them use all of its kernels. The self-test runs these, and the manual shows them.
    pub examples: &'static [&'static str],
    /// Fits the step to an input of this shape.
    pub bind: fn(&Step, Shape) -> Result<Box<dyn Operation>>,
}

pub struct Parameter {
    pub name: &'static str,
    pub help: &'static str,
    pub domain: Domain,
    pub default: Value,
}

pub enum Domain {
    /// `usual` is what a slider covers; more may be typed.
    Number {
        allowed: RangeInclusive<f64>,
        usual: RangeInclusive<f64>,
        whole: bool,
    },
    Choice(&'static [&'static str]),
    Switch,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// The step works it out. Only a parameter whose default is `Auto` takes this.
    Auto,
    Number(f64),
    Choice(&'static str),
    Switch(bool),
}

impl Domain {
    pub const fn real(allowed: RangeInclusive<f64>, usual: RangeInclusive<f64>) -> Self {
        Self::Number { allowed, usual, whole: false }
    }

    pub const fn whole(allowed: RangeInclusive<f64>, usual: RangeInclusive<f64>) -> Self {
        Self::Number { allowed, usual, whole: true }
    }
}

impl Parameter {
    pub fn parse(&self, text: &str) -> Option<Value> {
        if self.default == Value::Auto && text.eq_ignore_ascii_case("auto") {
            return Some(Value::Auto);
        }
        match &self.domain {
            Domain::Number { allowed, whole, .. } => {
                let fits = |number: &f64| allowed.contains(number) && (!whole || number.fract() == 0.0);
                text.parse().ok().filter(fits).map(Value::Number)
            }
            Domain::Choice(words) => {
                words.iter().find(|word| word.eq_ignore_ascii_case(text)).map(|word| Value::Choice(word))
            }
            Domain::Switch => text.to_lowercase().parse().ok().map(Value::Switch),
        }
    }

    /// The values it takes, in words.
    pub fn accepts(&self) -> String {
        let values = match &self.domain {
            Domain::Number { allowed, whole, .. } => {
                format!("a {}number from {} to {}", if *whole { "whole " } else { "" }, allowed.start(), allowed.end())
            }
            Domain::Choice(words) => format!("one of {}", words.join(", ")),
            Domain::Switch => "true or false".into(),
        };
        if self.default == Value::Auto { format!("{values}, or auto") } else { values }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => formatter.write_str("auto"),
            Self::Number(number) => number.fmt(formatter),
            Self::Choice(word) => word.fmt(formatter),
            Self::Switch(on) => on.fmt(formatter),
        }
    }
}
