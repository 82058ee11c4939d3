//! The line and the rectangle that the user has drawn, and what lies under them before and after.

use std::sync::{Arc, Weak};

use super::frame::Frame;
use super::state::State;
use crate::picture::{Calibration, Corners, Plane, Summary};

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
    pub line: Option<Corners>,
    pub rectangle: Option<Corners>,
    pub readings: Readings,
    /// What the readings are of, or are about to be.
    measured: Vec<(Weak<Plane>, Corners)>,
    is_busy: bool,
}

pub struct Profile {
    pub unit: String,
    pub samples: Vec<ProfileSample>,
}

pub struct ProfileSample {
    pub distance: f64,
    /// The input's pixel.
    pub pixel: [usize; 2],
    /// Before and after. NaN is missing, or outside the result.
    pub values: [f64; 2],
}

impl State {
    /// The input and the result, each with where the input's points lie in it.
    pub fn measured_planes(&self) -> Vec<(&Arc<Plane>, Frame)> {
        // An overview's pixels are not the image's.
        let loaded = self.input.as_ref().filter(|input| !input.is_overview());
        let Some(input) = loaded.map(|input| &input.shown.plane) else { return Vec::new() };
        let result = self.preview.result.as_ref().filter(|_| self.preview.visible_part.is_none()).zip(self.after());
        let result =
            result.map(|(result, (plane, _))| (plane, Frame::result_from_input(input.size(), &result.placements)));
        [(input, Frame::result_from_input(input.size(), &[]))].into_iter().chain(result).collect()
    }

    /// Of the input. Inches become millimetres.
    pub fn calibration(&self) -> Option<Calibration> {
        let calibration = self.input.as_ref()?.metadata.calibration.as_ref()?;
        if calibration.unit == "inch" { calibration.in_unit("mm") } else { Some(calibration.clone()) }
    }

    /// The pixels' own values, a pixel of the finer image apart.
    pub fn profile(&self) -> Option<Profile> {
        let ([start, end], planes) = (self.measuring.line?, self.measured_planes());
        let in_pixels = |(plane, frame): &(&Arc<Plane>, Frame)| {
            let lengths = [plane.size().width, plane.size().height];
            [0, 1].map(|axis| (frame.map(end)[axis] - frame.map(start)[axis]) * lengths[axis] as f64)
        };
        const MOST_STEPS: f64 = 1e6;
        let steps = planes.iter().map(in_pixels).map(|[x, y]| x.hypot(y)).fold(1.0, f64::max).min(MOST_STEPS).round();
        let ([x, y], calibration) = (in_pixels(planes.first()?), self.calibration());
        let length = calibration.as_ref().map_or(x.hypot(y), |size| (x * size.x).hypot(y * size.y));
        let sample = |step: usize| {
            let part = step as f64 / steps;
            let point = [0, 1].map(|axis| start[axis] + part * (end[axis] - start[axis]));
            let value = |(plane, frame): &(&Arc<Plane>, Frame)| {
                plane.pixel_at(frame.map(point)).map(|[x, y]| plane.value(x, y))
            };
            let values = [0, 1]
                .map(|side| planes.get(side).and_then(value).filter(|value| value.is_finite()).unwrap_or(f64::NAN));
            Some(ProfileSample { distance: part * length, pixel: planes[0].0.pixel_at(point)?, values })
        };
        let unit = calibration.map_or("pixels".into(), |calibration| calibration.unit);
        Some(Profile { unit, samples: (0..=steps as usize).filter_map(sample).collect() })
    }

    /// Brings the rectangle's readings up to date, on another thread.
    pub fn update_readings(&mut self) {
        let of_plane = |(plane, frame): (&Arc<Plane>, Frame)| {
            Some((plane.clone(), self.measuring.rectangle?.map(|corner| frame.map(corner))))
        };
        let wanted: Vec<_> = self.measured_planes().into_iter().filter_map(of_plane).collect();
        let Measuring { measured, is_busy, .. } = &mut self.measuring;
        let is_same = |((old, old_region), (new, region)): (&(Weak<_>, _), &(_, _))| {
            old.as_ptr() == Arc::as_ptr(new) && old_region == region
        };
        if *is_busy || measured.len() == wanted.len() && measured.iter().zip(&wanted).all(is_same) {
            return;
        }
        (*measured, *is_busy) = (wanted.iter().map(|(plane, region)| (Arc::downgrade(plane), *region)).collect(), true);
        self.background.spawn(move |outbox| {
            let measure = |(plane, region): &(Arc<Plane>, Corners)| {
                Some(plane.size().covering(*region)).filter(|rect| rect.area() > 0).map(|rect| plane.measure(rect))
            };
            let readings = [0, 1].map(|side| wanted.get(side).and_then(measure));
            outbox.send(move |state| (state.measuring.readings, state.measuring.is_busy) = (readings, false));
        });
    }
}

impl Profile {
    pub fn rows(&self) -> Vec<Vec<String>> {
        let heading = [&format!("distance ({})", self.unit), "x", "y", "before", "after"].map(String::from).into();
        let value = |value: f64| if value.is_nan() { String::new() } else { (value as f32).to_string() };
        let row = |ProfileSample { distance, pixel: [x, y], values: [before, after] }: &ProfileSample| {
            vec![value(*distance), x.to_string(), y.to_string(), value(*before), value(*after)]
        };
        [heading].into_iter().chain(self.samples.iter().map(row)).collect()
    }
}
