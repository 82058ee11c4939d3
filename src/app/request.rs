//! What the window asks the engine for, and what it gets: the result of the steps on the page that is shown.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::detail::{Detail, Viewport};
use super::display::{Planes, Spreads};
use super::input::Input;
use crate::engine::{Comparison, Control, Engine, Options, Processed};
use crate::error::{Error, Result};
use crate::picture::{Axis, Block, Info, PagePosition, Placement, Rect, Region};
use crate::source::{Cached, Source};
use crate::steps::{Recipe, Step};

#[derive(Clone)]
pub struct Request {
    /// It is weak, because a request outlives its image in the table of timings.
    pixels: Weak<Cached>,
    /// It has the first of the channels.
    pub page: PagePosition,
    pub channels: Range<usize>,
    /// In place of the one that the input's page leads to.
    pub result_slice: Option<usize>,
    /// Of a page that is too large to load, only this is computed.
    pub viewport: Option<Viewport>,
    /// In the projection view, the recipe ends with the projection along this.
    pub projected: Option<Axis>,
    pub recipe: Recipe,
    pub options: Options,
}

pub enum Computed {
    Page(Box<Outcome>),
    Detail(Box<Detail>),
}

/// What a result is, and which of its pages are shown.
pub struct Outline {
    pub info: Info,
    pub placements: Vec<Placement>,
    pub page: PagePosition,
    pub channels: Range<usize>,
}

/// A whole page of the result, checked.
pub struct Outcome {
    pub outline: Arc<Outline>,
    pub planes: Planes,
    /// There are none where it is drawn with the input's ranges.
    pub spreads: Spreads,
    pub projected_input: Option<Planes>,
    pub projected_spreads: Spreads,
    pub request: Request,
}

/// A part of a page.
pub struct Part {
    pub planes: Planes,
    pub rect: Rect,
}

impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        self.is_same_work(other) && self.options == other.options && self.viewport == other.viewport
    }
}

impl Request {
    pub fn new(
        input: &Input,
        viewport: Viewport,
        projected: Option<Axis>,
        mut recipe: Recipe,
        options: Options,
    ) -> Self {
        let mut page = input.position.with(Axis::C, input.channels.start);
        if let Some(axis) = projected {
            page = page.with(axis, 0);
            recipe.steps.push(projection(axis));
        }
        Self {
            pixels: Arc::downgrade(&input.pixels),
            page,
            channels: input.channels.clone(),
            result_slice: None,
            viewport: input.is_overview().then_some(viewport),
            projected,
            recipe,
            options,
        }
    }

    pub fn is_same_image(&self, other: &Self) -> bool {
        self.pixels.ptr_eq(&other.pixels)
    }

    pub fn is_same_page(&self, other: &Self) -> bool {
        self.is_same_image(other) && self.page == other.page && self.channels == other.channels
    }

    /// Whatever the device.
    pub fn is_same_work(&self, other: &Self) -> bool {
        self.is_same_page(other)
            && self.result_slice == other.result_slice
            && self.recipe == other.recipe
            && self.options.output_type == other.options.output_type
    }

    /// Whatever the page.
    pub fn is_same_result(&self, other: &Self) -> bool {
        self.is_same_image(other)
            && self.projected == other.projected
            && self.recipe == other.recipe
            && self.options == other.options
    }

    /// The same for every place along this axis.
    pub fn anywhere_along(&self, axis: Axis) -> Self {
        let result_slice = self.result_slice.filter(|_| axis != Axis::Z);
        Self { page: self.page.with(axis, 0), result_slice, ..self.clone() }
    }

    /// For what has only to do with the input.
    pub fn without_steps(&self) -> Self {
        Self { recipe: Recipe::default(), options: Options::default(), result_slice: None, ..self.clone() }
    }

    /// An image that has been closed is no longer wanted.
    pub fn pixels(&self) -> Result<Arc<Cached>> {
        self.pixels.upgrade().ok_or(Error::Cancelled)
    }

    /// This part of the input's pages that are shown.
    pub fn region(&self, rect: Rect) -> Region {
        Region::in_page(self.page, rect).with(Axis::C, self.channels.clone())
    }

    pub fn comparison<'a>(&'a self, engine: &'a Engine, control: &'a Control) -> Result<Comparison<'a>> {
        let pixels = self.pixels()?;
        let pages = self.region(pixels.info().extent.page_size().whole());
        Comparison::of_pages(engine, &*pixels, pages, &self.recipe, &self.options, control)
    }

    pub fn outline_in(&self, result: &Processed) -> Outline {
        let info = result.info().clone();
        let mut page = result.page_for(self.page);
        if let Some(slice) = self.result_slice {
            page.z = slice.min(info.extent.along(Axis::Z) - 1);
        }
        let channels = if self.channels.len() > 1 { 0..info.extent.along(Axis::C) } else { page.c..page.c + 1 };
        Outline { info, placements: result.placements().to_vec(), page, channels }
    }
}

impl Outline {
    /// This part of the result's pages that are shown.
    pub fn region(&self, rect: Rect) -> Region {
        Region::in_page(self.page, rect).with(Axis::C, self.channels.clone())
    }

    /// Whether it has slices that no slice of the input leads to.
    pub fn has_own_slices(&self) -> bool {
        !self.keeps_page_plane() || self.placements.iter().any(|placement| placement.scale(Axis::Z) > 1.0)
    }

    /// Otherwise its pages are cut across the input's, and no point of one lies in the other.
    pub fn keeps_page_plane(&self) -> bool {
        self.placements.iter().all(Placement::keeps_page_plane)
    }
}

pub fn projection(axis: Axis) -> Step {
    format!("project:axis={}", axis.letter()).parse().expect("it is a step")
}

/// The region has one page of each of its channels.
pub fn planes_of(block: &Block, region: Region) -> Result<Planes> {
    let plane_of =
        |page: PagePosition| Ok((page.c, block.cut_to(Region::in_page(page, region.rect()))?.plane().clone()));
    region.pages().map(plane_of).collect()
}
