//! The part that is in view of a page that is too large to load, before and after, at full resolution.

use std::sync::Arc;

use super::display::Spreads;
use super::request::{Outline, Part, Request, planes_of};
use crate::engine::{Control, Processed};
use crate::error::Result;
use crate::picture::{Corners, Rect, Size};
use crate::source::Source;

/// Of a larger view, only the overview is shown.
const MOST_SIDE: usize = 6000;

/// What the canvas shows of the input, and of the result.
#[derive(Clone, Copy, PartialEq)]
pub struct Viewport {
    pub before: Corners,
    pub after: Corners,
}

pub struct Detail {
    pub outline: Arc<Outline>,
    pub before: Option<Part>,
    pub after: Option<Part>,
    /// There are none where the result is drawn with the input's ranges.
    pub spreads: Spreads,
}

impl Detail {
    pub fn compute(request: &Request, result: &Processed, viewport: Viewport, control: &Control) -> Result<Self> {
        let input = request.pixels()?;
        let outline = Arc::new(request.outline_in(result));
        let mut detail = Self { outline, before: None, after: None, spreads: Spreads::new() };
        if let Some(rect) = in_reach(input.info().extent.page_size(), viewport.before) {
            let region = request.region(rect);
            detail.before = Some(Part { planes: planes_of(&input.read(region, control)?, region)?, rect });
        }
        if let Some(rect) = in_reach(result.info().extent.page_size(), viewport.after) {
            let region = detail.outline.region(rect);
            detail.after = Some(Part { planes: planes_of(&result.read(region, control)?, region)?, rect });
        }
        Ok(detail)
    }
}

fn in_reach(size: Size, corners: Corners) -> Option<Rect> {
    Some(size.covering(corners)).filter(|rect| rect.area() > 0 && rect.width.max(rect.height) <= MOST_SIDE)
}
