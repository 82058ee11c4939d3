//! What is known of each frame of a series, so that a report can name it and a combination can count it.

use std::sync::Arc;

use serde::Serialize;

use super::{Axis, Placement};

#[derive(Clone, Debug, PartialEq)]
pub struct FrameFacts {
    /// Its place in the series as that was read, from 1.
    pub number: usize,
    /// The name of its file, if it has one to itself.
    pub file: Option<String>,
    /// In seconds.
    pub exposure: Option<f64>,
    /// Whether a step has moved it onto the first.
    pub is_aligned: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Frames {
    #[default]
    Unknown,
    /// One for each place along the axis.
    Apart(Axis, Arc<[FrameFacts]>),
    /// The image was made of these.
    Combined(Arc<[FrameFacts]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Combination {
    pub frames: usize,
    /// In seconds, if that of each frame is known.
    pub exposure: Option<f64>,
}

impl Frames {
    /// Those along an axis of this length, which are numbered if nothing else is known of them.
    pub fn along(&self, axis: Axis, count: usize) -> Arc<[FrameFacts]> {
        match self {
            Self::Apart(own, list) if *own == axis => list.clone(),
            _ => {
                (1..=count).map(|number| FrameFacts { number, file: None, exposure: None, is_aligned: false }).collect()
            }
        }
    }

    pub fn note_aligned(&mut self, axis: Axis, count: usize) {
        let aligned = |frame: &FrameFacts| FrameFacts { is_aligned: true, ..frame.clone() };
        *self = Self::Apart(axis, self.along(axis, count).iter().map(aligned).collect());
    }

    pub fn are_aligned_along(&self, axis: Axis) -> bool {
        matches!(self, Self::Apart(own, list) if *own == axis && list[0].is_aligned)
    }

    pub fn after(&self, placement: Placement) -> Self {
        let Self::Apart(axis, list) = self else { return self.clone() };
        let taken = &list[placement.from.along(*axis)];
        match placement.to.along(*axis) {
            _ if placement.source_axis(*axis) != *axis => Self::Unknown,
            length if length == taken.len() => Self::Apart(*axis, taken.into()),
            1 => Self::Combined(taken.into()),
            _ => Self::Unknown,
        }
    }

    /// Takes the frames with these numbers out of a combination.
    pub fn leave_out(&mut self, numbers: &[usize]) {
        if let Self::Combined(list) = self {
            *list = list.iter().filter(|frame| !numbers.contains(&frame.number)).cloned().collect();
        }
    }

    pub fn combination(&self) -> Option<Combination> {
        let Self::Combined(list) = self else { return None };
        Some(Combination { frames: list.len(), exposure: list.iter().map(|frame| frame.exposure).sum() })
    }
}
