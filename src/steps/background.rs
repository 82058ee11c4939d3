//! The parameter of steps that must know whether things are lighter or darker than what they lie on.

use super::{Domain, Parameter, Step, Value};
use crate::error::Result;
use crate::picture::Polarity;
use crate::source::Statistics;

pub const BACKGROUND: Parameter = Parameter::new(
    "background",
    "What the things of interest lie on. Paper is light. Auto tells from the image.",
    Domain::Choice(&["auto", "dark", "light"]),
    Value::Choice("auto"),
)
.optional();

#[derive(Clone, Copy)]
pub enum Background {
    Auto,
    Dark,
    Light,
}

impl Background {
    pub fn of(step: &Step) -> Self {
        match step.choice(BACKGROUND.name) {
            "dark" => Self::Dark,
            "light" => Self::Light,
            _ => Self::Auto,
        }
    }

    pub fn is_light(self, statistics: &Statistics) -> Result<bool> {
        Ok(match self {
            Self::Auto => statistics.reduce::<Polarity>()?.has_light_background(),
            Self::Dark => false,
            Self::Light => true,
        })
    }
}
