//! The values along the line, or the rectangle's means along the slices or the frames.

use std::sync::Arc;

use super::frame::Frame;
use super::state::State;
use crate::picture::{Axis, Plane};

pub struct Profile {
    /// What it is plotted against, with the unit.
    pub heading: String,
    /// What each sample's `place` holds.
    place_headings: Vec<&'static str>,
    pub samples: Vec<ProfileSample>,
}

pub struct ProfileSample {
    pub position: f64,
    /// The input's pixel, or its page from 1.
    place: Vec<usize>,
    /// Before and after. NaN is missing, or outside the result.
    pub values: [f64; 2],
}

impl State {
    pub fn profile(&self) -> Option<Profile> {
        match self.measuring.along {
            Some(axis) => self.profile_of_pages(axis),
            None => self.profile_of_line(),
        }
    }

    /// The pixels' own values, a pixel of the finer image apart.
    fn profile_of_line(&self) -> Option<Profile> {
        const MOST_STEPS: f64 = 1e6;
        let [start, end] = self.measuring.line?;
        let planes = self.measured_planes();
        let in_pixels = |(plane, frame): &(&Arc<Plane>, Frame)| {
            let lengths = [plane.size().width, plane.size().height];
            [0, 1].map(|axis| (frame.map(end)[axis] - frame.map(start)[axis]) * lengths[axis] as f64)
        };
        let steps = planes.iter().map(in_pixels).map(|[x, y]| x.hypot(y)).fold(1.0, f64::max).min(MOST_STEPS).round();
        let [x, y] = in_pixels(planes.first()?);
        let calibration = self.calibration();
        let length = calibration.as_ref().map_or(x.hypot(y), |size| (x * size.x).hypot(y * size.y));
        let sample = |step: usize| {
            let part = step as f64 / steps;
            let point = [0, 1].map(|axis| start[axis] + part * (end[axis] - start[axis]));
            let value = |(plane, frame): &(&Arc<Plane>, Frame)| {
                plane.pixel_at(frame.map(point)).map(|[x, y]| plane.value(x, y))
            };
            let values = [0, 1]
                .map(|side| planes.get(side).and_then(value).filter(|value| value.is_finite()).unwrap_or(f64::NAN));
            Some(ProfileSample { position: part * length, place: planes[0].0.pixel_at(point)?.into(), values })
        };
        let unit = calibration.map_or("pixels".into(), |calibration| calibration.unit);
        Some(Profile {
            heading: format!("distance ({unit})"),
            place_headings: vec!["x", "y"],
            samples: (0..=steps as usize).filter_map(sample).collect(),
        })
    }

    fn profile_of_pages(&self, axis: Axis) -> Option<Profile> {
        let means = self.cuts.means.value_for(&self.means_key(axis)?)?;
        let info = self.input.as_ref()?.info();
        let noun = info.noun_of(axis);
        let stated = match axis {
            Axis::Z => self.calibration().and_then(|pixel| Some((pixel.z?, format!("depth ({})", pixel.unit)))),
            _ => info.metadata.interval.map(|interval| (interval, "time (s)".into())),
        };
        let sample = |(index, &values): (usize, &[f64; 2])| match &stated {
            Some((step, _)) => ProfileSample { position: step * index as f64, place: vec![index + 1], values },
            None => ProfileSample { position: (index + 1) as f64, place: Vec::new(), values },
        };
        Some(Profile {
            samples: means.iter().enumerate().map(sample).collect(),
            place_headings: stated.iter().map(|_| noun).collect(),
            heading: stated.map_or(noun.into(), |(_, heading)| heading),
        })
    }
}

impl Profile {
    pub fn rows(&self) -> Vec<Vec<String>> {
        let headings = [&[self.heading.as_str()], &self.place_headings[..], &["before", "after"]].concat();
        let mut rows = vec![headings.into_iter().map(String::from).collect()];
        let number = |value: f64| if value.is_nan() { String::new() } else { (value as f32).to_string() };
        for sample in &self.samples {
            let mut row = vec![number(sample.position)];
            row.extend(sample.place.iter().map(ToString::to_string));
            row.extend(sample.values.map(number));
            rows.push(row);
        }
        rows
    }
}
