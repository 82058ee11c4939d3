//! How the input and the result lie to each other, and how large their pixels are.

use super::frame::Frame;
use super::request::Outline;
use super::state::State;
use crate::figure::pixel_aspect;
use crate::picture::{Calibration, Size};

/// Of the image that the camera looks at.
#[derive(Clone)]
pub struct Geometry {
    pub size: Size,
    pub calibration: Option<Calibration>,
    /// Where the input's points lie in it.
    pub from_input: Frame,
}

impl Geometry {
    pub fn of_result(outline: &Outline, input: Size) -> Self {
        Self {
            size: outline.info.extent.page_size(),
            calibration: outline.info.metadata.calibration.clone(),
            from_input: Frame::result_from_input(input, &outline.placements),
        }
    }

    /// Its width and its height at true proportions, in widths of a pixel.
    pub fn lengths(&self) -> [f64; 2] {
        [self.size.width as f64, self.size.height as f64 * pixel_aspect(self.calibration.as_ref())]
    }
}

impl State {
    /// Of the newest result, or without one, of the input.
    pub fn geometry(&self) -> Option<Geometry> {
        let size = self.input.as_ref()?.size();
        self.preview.outline.as_ref().map(|outline| Geometry::of_result(outline, size)).or(self.input_geometry())
    }

    pub fn input_geometry(&self) -> Option<Geometry> {
        let size = self.input.as_ref()?.size();
        Some(Geometry { size, calibration: self.calibration(), from_input: Frame::result_from_input(size, &[]) })
    }

    /// Of the input, as its file or a step states it. Inches become millimetres.
    pub fn calibration(&self) -> Option<Calibration> {
        let input = self.input.as_ref()?;
        let is_restated = self.steps.iter().any(|edited| edited.is_on && edited.step.name() == "set-scale");
        let outline = self.preview.outline.as_ref().filter(|outline| is_restated && outline.keeps_page_plane());
        let calibration = match outline {
            Some(outline) => traced_back(&Geometry::of_result(outline, input.size()), input.size())?,
            None => input.info().metadata.calibration.clone()?,
        };
        if calibration.unit == "inch" { calibration.in_unit("mm") } else { Some(calibration) }
    }
}

/// The size of an input's pixel that the result's calibration implies.
fn traced_back(result: &Geometry, input: Size) -> Option<Calibration> {
    let pixel = result.calibration.as_ref()?;
    let origin = result.from_input.map([0.0; 2]);
    let length_to = |end: [f64; 2]| {
        let [x, y] = result.from_input.map(end);
        let across = (x - origin[0]) * result.size.width as f64 * pixel.x;
        across.hypot((y - origin[1]) * result.size.height as f64 * pixel.y)
    };
    let x = length_to([1.0, 0.0]) / input.width as f64;
    let y = length_to([0.0, 1.0]) / input.height as f64;
    Some(Calibration { x, y, ..pixel.clone() })
}
