//! The line and the rectangle that the user has drawn, and what lies under them before and after.

use std::sync::{Arc, Weak};

use super::derived::Derived;
use super::frame::Frame;
use super::state::State;
use crate::picture::{Axis, Corners, Plane, Rect, Size, Summary};

/// What a drag on the canvas does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tool {
    #[default]
    Pan,
    Line,
    Rectangle,
}

/// With the standard deviation, for the input and the result.
pub type Readings = [Option<(Summary, f64)>; 2];

/// Points are the input's, so they stay on the same feature whatever the steps do.
#[derive(Default)]
pub struct Measuring {
    pub tool: Tool,
    pub pointer: Option<[f64; 2]>,
    /// Where the XZ and YZ planes cut. Without it, they cut the middle.
    pub crosshair: Option<[f64; 2]>,
    pub line: Option<Corners>,
    /// Its sides lie between the input's pixels.
    pub rectangle: Option<Corners>,
    /// What the profile goes along. Without it, that is the line.
    pub along: Option<Axis>,
    readings: Derived<[Option<Measured>; 2], Readings>,
}

#[derive(Clone)]
struct Measured(Weak<Plane>, Rect);

impl PartialEq for Measured {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0) && self.1 == other.1
    }
}

impl Measuring {
    pub fn clear(&mut self) {
        self.line = None;
        self.rectangle = None;
    }

    pub fn clear_for_new_image(&mut self) {
        self.clear();
        self.crosshair = None;
        self.along = None;
    }

    /// It takes in all of each pixel that it touches, in an input of this size.
    pub fn set_rectangle(&mut self, corners: Corners, size: Size) {
        self.rectangle = Some(size.corners_of(size.covering(corners)));
    }

    pub fn readings(&self) -> Readings {
        self.readings.latest().map(|(_, readings)| *readings).unwrap_or_default()
    }
}

impl State {
    /// The selected channel of the input and of the result, each with where the input's points lie in it.
    pub fn measured_planes(&self) -> Vec<(&Arc<Plane>, Frame)> {
        // An overview's pixels are not the image's.
        let Some(input) = self.input.as_ref().filter(|input| !input.is_overview()) else { return Vec::new() };
        let Some(before) = self.before_planes().and_then(|planes| planes.get(&input.position.c)) else {
            return Vec::new();
        };
        let mut planes = vec![(before, Frame::result_from_input(input.size(), &[]))];
        let is_comparable = self.preview.visible_part.is_none() && self.has_steps();
        if let Some(result) = self.preview.result.as_ref().filter(|it| is_comparable && it.outline.keeps_page_plane()) {
            let own = &result.planes[&self.result_channel(&result.outline)];
            let plane = self.difference.as_ref().map_or(own, |difference| &difference.plane);
            planes.push((plane, Frame::result_from_input(input.size(), &result.outline.placements)));
        }
        planes
    }

    /// The pixels in the rectangle, before and after. They cover the same area, to the nearest pixel.
    pub fn measured_rects(&self) -> [Option<Rect>; 2] {
        let planes = self.measured_planes();
        [0, 1].map(|side| {
            let (plane, frame) = planes.get(side)?;
            let rect = plane.size().nearest_rect(self.measuring.rectangle?.map(|corner| frame.map(corner)));
            (rect.area() > 0).then_some(rect)
        })
    }

    /// Brings the rectangle's readings up to date, on another thread.
    pub fn update_readings(&mut self) {
        let planes = self.measured_planes();
        let rects = self.measured_rects();
        let wanted = [0, 1].map(|side| Some((planes.get(side)?.0.clone(), rects[side]?)));
        let key = wanted.clone().map(|part| part.map(|(plane, rect)| Measured(Arc::downgrade(&plane), rect)));
        if self.measuring.readings.begin(&key).is_some() {
            self.background.compute(
                move |_| Ok(wanted.map(|part| part.map(|(plane, rect)| plane.measure(rect)))),
                |state, readings| {
                    let ended = state.measuring.readings.end(readings);
                    state.show_if_error(ended);
                },
            );
        }
    }

    /// In pixels of the input.
    pub fn line_length(&self) -> Option<f64> {
        let [start, end] = self.measuring.line?;
        let size = self.input.as_ref()?.size();
        Some(((end[0] - start[0]) * size.width as f64).hypot((end[1] - start[1]) * size.height as f64))
    }
}
