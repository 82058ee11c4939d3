//! A step is declared once. The widgets, the command line, recipe files, the tests and the manual all read this.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use super::{Binding, Input, Step};
use crate::error::Result;
use crate::picture::Info;

pub struct Declaration {
    pub name: &'static str,
    /// What the window calls it.
    pub title: &'static str,
    pub purpose: Purpose,
    pub help: &'static str,
    pub parameters: &'static [Parameter],
    /// Settings that between them use all of its kernels. The self-test runs these.
    pub examples: &'static [&'static str],
    /// Fits the step to its input.
    pub bind: fn(&Step, &Input) -> Result<Binding>,
}

/// The groups in which steps are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Noise,
    Detail,
    Size,
    Brightness,
    Stacks,
    Geometry,
    Shapes,
    Custom,
}

pub struct Parameter {
    pub name: &'static str,
    pub help: &'static str,
    pub domain: Domain,
    pub default: Value,
    /// Whether it may be left to the step, as `auto`.
    pub takes_auto: bool,
    /// Whether a step's text and a recipe file leave it out while it has its default.
    pub is_optional: bool,
    /// Whether its text can be a path, which in a recipe file is relative to that.
    pub names_file: bool,
    /// The texts that are no path.
    pub words: &'static [&'static str],
    /// What its number counts. It may be empty.
    pub unit: &'static str,
    /// Whether it has any effect, with the step's other values and on such an image.
    pub applies: fn(&Step, &Info) -> bool,
}

pub enum Domain {
    /// `usual` is what a slider covers; more may be typed.
    Number {
        allowed: RangeInclusive<f64>,
        usual: RangeInclusive<f64>,
        kind: NumberKind,
    },
    Choice(&'static [&'static str]),
    Switch,
    /// The step reads it itself. This says what it takes.
    Text(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum NumberKind {
    Real,
    Whole,
    Level,
    Contrast,
}

impl NumberKind {
    /// A slider's range for an image with these values. For a level or a contrast, `usual` is a share of them.
    pub fn slider(self, usual: &RangeInclusive<f64>, (least, most): (f64, f64)) -> RangeInclusive<f64> {
        let span = if most > least { most - least } else { 1.0 };
        let (origin, unit) = match self {
            Self::Real | Self::Whole => (0.0, 1.0),
            Self::Level => (least, span),
            Self::Contrast => (0.0, span),
        };
        origin + unit * usual.start()..=origin + unit * usual.end()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// The step works it out.
    Auto,
    /// The step does without it.
    Absent,
    Number(f64),
    Choice(&'static str),
    Switch(bool),
    Text(Cow<'static, str>),
}

impl Domain {
    /// One of the image's own values.
    pub const LEVEL: Self = Self::Number { allowed: -3e38..=3e38, usual: 0.0..=1.0, kind: NumberKind::Level };
    /// A difference between the image's values.
    pub const CONTRAST: Self = Self::Number { allowed: 1e-30..=3e38, usual: 0.001..=1.0, kind: NumberKind::Contrast };

    pub(super) fn describe_numbers(allowed: &RangeInclusive<f64>, are_whole: bool) -> String {
        let [least, most] = [*allowed.start(), *allowed.end()].map(|limit| {
            if limit == 0.0 || (1e-6..1e9).contains(&limit.abs()) { limit.to_string() } else { format!("{limit:e}") }
        });
        format!("a {}number from {least} to {most}", if are_whole { "whole " } else { "" })
    }

    pub const fn real(allowed: RangeInclusive<f64>, usual: RangeInclusive<f64>) -> Self {
        Self::Number { allowed, usual, kind: NumberKind::Real }
    }

    pub const fn whole(allowed: RangeInclusive<f64>, usual: RangeInclusive<f64>) -> Self {
        Self::Number { allowed, usual, kind: NumberKind::Whole }
    }
}

impl Parameter {
    pub const fn new(name: &'static str, help: &'static str, domain: Domain, default: Value) -> Self {
        let is_auto = matches!(default, Value::Auto);
        Self {
            name,
            help,
            domain,
            default,
            takes_auto: is_auto,
            is_optional: is_auto,
            names_file: false,
            words: &[],
            unit: "",
            applies: |_, _| true,
        }
    }

    pub const fn radius(default: f64, largest: f64, largest_usual: f64) -> Self {
        let domain = Domain::whole(1.0..=largest, 1.0..=largest_usual);
        Self::new("radius", "The window's side is twice this, plus one.", domain, Value::Number(default)).in_units("px")
    }

    /// For a filter that can also reach along the slices or frames, and then need not reach in the plane.
    pub const fn radius_or_zero(largest: f64, largest_usual: f64) -> Self {
        let help = "The window's side is twice this, plus one. With z or t, it may be 0.";
        Self::new("radius", help, Domain::whole(0.0..=largest, 1.0..=largest_usual), Value::Number(1.0)).in_units("px")
    }

    pub const fn in_units(mut self, unit: &'static str) -> Self {
        self.unit = unit;
        self
    }

    pub const fn only_if(mut self, applies: fn(&Step, &Info) -> bool) -> Self {
        self.applies = applies;
        self
    }

    pub const fn or_auto(mut self) -> Self {
        self.takes_auto = true;
        self
    }

    pub const fn naming_file(mut self) -> Self {
        self.names_file = true;
        self
    }

    pub const fn naming_file_or(mut self, words: &'static [&'static str]) -> Self {
        self.words = words;
        self.naming_file()
    }

    pub const fn optional(mut self) -> Self {
        self.is_optional = true;
        self
    }

    pub fn parse(&self, text: &str) -> Option<Value> {
        if self.takes_auto && text.eq_ignore_ascii_case("auto") {
            return Some(Value::Auto);
        }
        match &self.domain {
            Domain::Number { allowed, kind, .. } => {
                let fits =
                    |number: &f64| allowed.contains(number) && (*kind != NumberKind::Whole || number.fract() == 0.0);
                text.parse().ok().filter(fits).map(Value::Number)
            }
            Domain::Choice(words) => {
                words.iter().find(|word| word.eq_ignore_ascii_case(text)).map(|word| Value::Choice(word))
            }
            Domain::Text(_) => Some(Value::Text(text.replace(char::is_control, " ").into())),
            Domain::Switch => text.to_lowercase().parse().ok().map(Value::Switch),
        }
    }

    /// The values it takes, in words.
    pub fn accepts(&self) -> String {
        let values = match &self.domain {
            Domain::Number { allowed, kind, .. } => Domain::describe_numbers(allowed, *kind == NumberKind::Whole),
            Domain::Choice(words) => format!("one of {}", words.join(", ")),
            Domain::Text(form) => (*form).into(),
            Domain::Switch => "true or false".into(),
        };
        if self.takes_auto { format!("{values}, or auto") } else { values }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => formatter.write_str("auto"),
            Self::Absent => Ok(()),
            Self::Number(number) => number.fmt(formatter),
            Self::Choice(word) => word.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
            Self::Switch(on) => on.fmt(formatter),
        }
    }
}
