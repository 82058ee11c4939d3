//! What happened in a job, over all its devices and images. The front ends only show this.

use std::fmt;

use serde::Serialize;

use super::{DeviceReport, FrameMotion, Notice, motions};
use crate::devices::{Device, Fallback, Printed};
use crate::formats::HISTORY_PREFIX;
use crate::picture::Combination;
use crate::source::Choice;
use crate::steps::Recipe;

/// A value that a step chose for a parameter that was left to it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChosenValue {
    /// The step's place in the recipe, from 1.
    pub step: usize,
    pub name: &'static str,
    pub parameter: &'static str,
    /// From 1, where it holds for one of several.
    pub channel: Option<usize>,
    pub value: f64,
}

impl ChosenValue {
    /// `step` counts from 0.
    pub(super) fn new(step: usize, name: &'static str, channel: Option<usize>, choice: &Choice) -> Self {
        // Kernels take the value as an f32, so the digits beyond those would mean nothing.
        let value = (choice.value as f32).to_string().parse().expect("a number reads back");
        Self { step: step + 1, name, parameter: choice.parameter, channel, value }
    }
}

impl fmt::Display for ChosenValue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}={}", self.name, self.parameter, self.value)?;
        match self.channel {
            Some(channel) => write!(formatter, " in channel {channel}"),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Where the last of the work ran.
    pub device: Option<Device>,
    /// Where work ran after a fallback.
    pub substitute: Option<Device>,
    /// Where work ran without one.
    pub(super) first_choice: Option<Device>,
    /// One for each device that was tried.
    pub attempts: Vec<DeviceReport>,
    pub fallbacks: Vec<Fallback>,
    pub chosen: Vec<ChosenValue>,
    /// Of each frame, for each step that aligns them.
    pub motions: Vec<FrameMotion>,
    /// What the result was made of, if it combines frames that were aligned or came from files of their own.
    pub combination: Option<Combination>,
    /// By users' kernels.
    pub printed: Printed,
    notices: Vec<Notice>,
}

impl Report {
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// A count is added to an earlier one of its kind.
    pub(crate) fn add_notice(&mut self, notice: Notice) {
        for known in &mut self.notices {
            match (known, &notice) {
                (Notice::Clipped { count, sample_type }, Notice::Clipped { count: more, sample_type: other })
                | (
                    Notice::MissingBecameZero { count, sample_type },
                    Notice::MissingBecameZero { count: more, sample_type: other },
                ) if sample_type == other => return *count += more,
                (Notice::Replaced { count }, Notice::Replaced { count: more }) => return *count += more,
                (known, _) if *known == notice => return,
                _ => {}
            }
        }
        self.notices.push(notice);
    }

    pub(super) fn add_fallback(&mut self, fallback: Fallback) {
        let is_known = |known: &Fallback| known.device == fallback.device && known.reason == fallback.reason;
        if !self.fallbacks.iter().any(is_known) {
            self.fallbacks.push(fallback);
        }
    }

    pub(super) fn add_attempt(&mut self, attempt: DeviceReport) {
        match self.attempts.iter_mut().find(|earlier| earlier.device.id == attempt.device.id) {
            Some(earlier) => earlier.add(attempt),
            None => self.attempts.push(attempt),
        }
    }

    /// Takes in the report of a file's next image.
    pub(super) fn add(&mut self, other: Self) {
        self.device = other.device.or(self.device.take());
        self.substitute = other.substitute.or(self.substitute.take());
        self.first_choice = other.first_choice.or(self.first_choice.take());
        self.chosen.extend(other.chosen);
        self.motions.extend(other.motions);
        self.combination = self.combination.or(other.combination);
        self.printed.add(&other.printed);
        for attempt in other.attempts {
            self.add_attempt(attempt);
        }
        for fallback in other.fallbacks {
            self.add_fallback(fallback);
        }
        for notice in other.notices {
            self.add_notice(notice);
        }
    }

    /// The line that the result's history gains.
    pub fn history(&self, recipe: &Recipe) -> String {
        let mut line = format!("{HISTORY_PREFIX}{}: ", env!("CARGO_PKG_VERSION"));
        if recipe.steps.is_empty() {
            return line + "converted";
        }
        let mut devices: Vec<&str> =
            [&self.first_choice, &self.device].into_iter().flatten().map(Device::name).collect();
        devices.dedup();
        line += &format!("{} on {}", recipe.without_folders(), devices.join(" and "));
        if let Some(kernel) = recipe.steps.iter().find_map(|step| step.kernel.as_ref()) {
            line.extend(kernel.definitions.iter().map(|definition| format!("; defining {definition}")));
        }
        if !self.chosen.is_empty() {
            let chosen: Vec<String> = self.chosen.iter().map(ToString::to_string).collect();
            line += &format!("; auto chose {}", chosen.join(", "));
        }
        if let Some(Combination { frames, exposure }) = self.combination {
            line += &format!("; combined {frames} frames");
            line.extend(exposure.map(|seconds| format!(" of {} s in all", seconds as f32)));
        }
        line
    }

    /// How many frames were placed, and how far they had moved.
    pub fn motion_story(&self) -> Option<String> {
        motions::summarise(&self.motions)
    }

    /// Which devices did not do the work, why, and where it ran instead.
    pub fn fallback_story(&self) -> Option<String> {
        if self.fallbacks.is_empty() {
            return None;
        }
        let causes: Vec<&str> = self.fallbacks.iter().map(|fallback| fallback.detail.as_str()).collect();
        let outcome = match (&self.substitute, &self.first_choice) {
            (Some(instead), Some(usual)) => {
                format!(" Part of the work ran on {} instead, and the rest on {}.", instead.place(), usual.place())
            }
            (Some(instead), None) => format!(" Ran on {} instead.", instead.place()),
            (None, _) => String::new(),
        };
        Some(causes.join(" ") + &outcome)
    }
}
