//! Where images lie on the screen. A point of an image runs from 0 to 1 each way, whatever its size.

use eframe::egui::{Pos2, Rect, Vec2, pos2};

use crate::picture::{Corners, Placement, Size};

const MOST_POINTS_PER_PIXEL: f64 = 256.0;
/// In pixels of the screen. An image that is one pixel wide would otherwise vanish.
const LEAST_SIDE: f64 = 16.0;

/// A map that keeps the axes, though it may swap or mirror them. f32 is too coarse for a large image close up.
#[derive(Clone, Copy, PartialEq)]
pub struct Frame {
    origin: [f64; 2],
    /// Where a whole step along x leads, and one along y.
    axes: [[f64; 2]; 2],
}

impl Frame {
    fn of(map: impl Fn([f64; 2]) -> [f64; 2]) -> Self {
        let origin = map([0.0; 2]);
        Self { origin, axes: [[1.0, 0.0], [0.0, 1.0]].map(|end| [0, 1].map(|axis| map(end)[axis] - origin[axis])) }
    }

    pub fn result_from_input(input: Size, placements: &[Placement]) -> Self {
        let result = placements.last().map_or(input, |last| last.to.page_size());
        Self::of(|[x, y]| {
            let start = [x * input.width as f64, y * input.height as f64];
            let [x, y] = placements.iter().fold(start, |point, placement| placement.result_from_input(point));
            [x / result.width as f64, y / result.height as f64]
        })
    }

    /// For an image that is neither turned nor mirrored but by the order of these corners.
    pub fn spanning(corners: Corners) -> Self {
        Self::of(|point| point).part(corners)
    }

    /// This map, applied to what `first` gives.
    pub fn after(self, first: Self) -> Self {
        Self::of(|point| self.map(first.map(point)))
    }

    /// For a plane that holds this part of an image.
    pub fn part(self, [first, last]: Corners) -> Self {
        Self::of(|point| self.map([0, 1].map(|axis| first[axis] + point[axis] * (last[axis] - first[axis]))))
    }

    pub fn map(self, [x, y]: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| self.origin[axis] + x * self.axes[0][axis] + y * self.axes[1][axis])
    }

    pub fn to_screen(self, point: [f64; 2]) -> Pos2 {
        let [x, y] = self.map(point);
        pos2(x as f32, y as f32)
    }

    pub fn to_image(self, point: Pos2) -> [f64; 2] {
        let offset = [0, 1].map(|axis| f64::from(point[axis]) - self.origin[axis]);
        self.axes.map(|[x, y]| (offset[0] * x + offset[1] * y) / (x * x + y * y))
    }

    pub fn seen_through(self, window: Rect) -> Corners {
        [window.min, window.max].map(|corner| self.to_image(corner))
    }

    /// Of the image's width and height, once mapped.
    pub fn lengths(self) -> [f64; 2] {
        self.axes.map(|[x, y]| x.hypot(y))
    }
}

#[derive(Clone, Copy, Default)]
enum Zoom {
    #[default]
    Fit,
    /// In screen pixels to a pixel of the result.
    Fixed(f64),
}

/// What part of the result is looked at.
#[derive(Clone, Copy)]
pub struct Camera {
    /// The point in the middle of a pane.
    centre: [f64; 2],
    zoom: Zoom,
    /// What the canvas last showed, and at what zoom.
    pub region: Corners,
    /// The same, as a part of the input.
    pub input_region: Corners,
    pub shown_zoom: f64,
    /// The result's width then. When a step changes it, the picture stays as large on the screen.
    width: Option<f64>,
}

impl Default for Camera {
    fn default() -> Self {
        let whole = [[0.0; 2], [1.0; 2]];
        Self { centre: [0.5; 2], zoom: Zoom::Fit, region: whole, input_region: whole, shown_zoom: 1.0, width: None }
    }
}

impl Camera {
    pub fn fit(&mut self) {
        (self.centre, self.zoom) = ([0.5; 2], Zoom::Fit);
    }

    pub fn zoom_to(&mut self, zoom: f64) {
        self.zoom = Zoom::Fixed(zoom);
    }

    /// Zooms by `factor` about a point that is `offset` from the pane's middle, and pans by `dragged`.
    pub fn nudge(&mut self, frame: Frame, factor: f64, offset: Vec2, dragged: Vec2) {
        let longest = frame.lengths()[0].max(frame.lengths()[1]);
        let factor = factor.min(MOST_POINTS_PER_PIXEL / self.shown_zoom).max((48.0 / longest).min(1.0));
        self.centre = [0, 1].map(|axis| {
            let (offset, dragged) = (f64::from(offset[axis]), f64::from(dragged[axis]));
            (self.centre[axis] + (offset - (offset + dragged) / factor) / frame.lengths()[axis]).clamp(0.0, 1.0)
        });
        self.zoom = Zoom::Fixed(self.shown_zoom * factor);
    }

    /// Where a result with these sides lies in a pane. It starts on a whole pixel of the screen.
    pub fn frame(&mut self, lengths: [f64; 2], pane: Rect, pixels_per_point: f32) -> Frame {
        let per_point = f64::from(pixels_per_point);
        if let (Zoom::Fixed(zoom), Some(width)) = (&mut self.zoom, self.width.replace(lengths[0])) {
            *zoom *= width / lengths[0];
        }
        self.shown_zoom = match self.zoom {
            Zoom::Fit => per_point * (f64::from(pane.width()) / lengths[0]).min(f64::from(pane.height()) / lengths[1]),
            Zoom::Fixed(zoom) => zoom.min(MOST_POINTS_PER_PIXEL),
        };
        Frame::of(|point| {
            [0, 1].map(|axis| {
                let length = (lengths[axis] * self.shown_zoom).max(LEAST_SIDE);
                let start = (f64::from(pane.center()[axis]) * per_point - self.centre[axis] * length).round();
                (start + point[axis] * length) / per_point
            })
        })
    }
}
