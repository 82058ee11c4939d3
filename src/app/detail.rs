//! The part that is in view of a page that is too large to load, before and after, at full resolution.

use std::sync::Arc;

use super::display::Shown;
use crate::engine::{Control, Processed};
use crate::error::Result;
use crate::picture::{Corners, PagePosition, Placement, Plane, Rect, Region, Size};
use crate::source::{Cached, Source};

/// Of a larger view, only the overview is shown.
const MOST_SIDE: usize = 6000;

/// What the canvas shows of the input, and of the result.
#[derive(Clone, Copy, PartialEq)]
pub struct View {
    pub before: Corners,
    pub after: Corners,
}

pub struct Detail {
    pub placements: Vec<Placement>,
    pub before: Option<(Arc<Plane>, Rect)>,
    pub after: Option<(Shown, Rect)>,
    /// Otherwise the result is drawn with the input's window.
    pub has_own_window: bool,
}

impl Detail {
    pub fn compute(
        input: &Cached,
        result: &Processed,
        page: PagePosition,
        view: View,
        control: &Control,
    ) -> Result<Self> {
        let placements = result.placements().to_vec();
        let mut detail = Self { placements, before: None, after: None, has_own_window: result.has_new_range() };
        if let Some(rect) = in_reach(input.info().extent.page_size(), view.before) {
            let region = Region::in_page(page, rect);
            detail.before = Some((input.read(region, control)?.cut_to(region)?.plane().clone(), rect));
        }
        if let Some(rect) = in_reach(result.info().extent.page_size(), view.after) {
            let block = result.read(Region::in_page(result.page_for(page), rect), control)?;
            detail.after = Some((Shown::new(block.plane().clone(), &result.info().metadata), rect));
        }
        Ok(detail)
    }
}

fn in_reach(size: Size, corners: Corners) -> Option<Rect> {
    Some(size.covering(corners)).filter(|rect| rect.area() > 0 && rect.width.max(rect.height) <= MOST_SIDE)
}
