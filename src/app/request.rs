//! What the window asks the engine for: the result of the steps on the page that is shown.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::detail::{Detail, View};
use super::display::Shown;
use super::opening::Input;
use crate::engine::{Comparison, Control, Engine, Options, Processed, Report};
use crate::error::{Error, Result};
use crate::picture::{Axis, Corners, Metadata, PagePosition, Placement, Plane, Rect, Region};
use crate::source::Cached;
use crate::steps::Recipe;

/// The rest of the page waits this long after its visible part, in case the slider moves on.
const REST_DELAY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Request {
    /// It is weak, because a request outlives its image in the table of timings.
    pixels: Weak<Cached>,
    page: PagePosition,
    /// Of a page that is too large to load, only this is computed.
    view: Option<View>,
    pub recipe: Recipe,
    pub options: Options,
}

pub enum Computed {
    Page(Box<Outcome>),
    Detail(Box<Detail>),
}

/// A whole page of the result, checked.
pub struct Outcome {
    pub shown: Shown,
    pub metadata: Metadata,
    pub placements: Vec<Placement>,
    /// Its place among the result's pages, and their number.
    pub page: usize,
    pub page_count: usize,
    /// Otherwise it is drawn with the input's window, so that the two can be compared.
    pub has_own_window: bool,
    pub request: Request,
}

/// A part of the result's page, checked, ahead of the rest.
pub struct VisiblePart {
    pub plane: Arc<Plane>,
    pub rect: Rect,
    pub placements: Vec<Placement>,
}

impl Request {
    pub fn new(input: &Input, view: View, recipe: Recipe, options: Options) -> Self {
        let view = input.is_overview().then_some(view);
        Self { pixels: Arc::downgrade(&input.pixels), page: input.position, view, recipe, options }
    }

    pub fn is_same_page(&self, other: &Self) -> bool {
        self.pixels.ptr_eq(&other.pixels) && self.page == other.page
    }

    /// Whatever the device.
    pub fn is_same_work(&self, other: &Self) -> bool {
        self.is_same_page(other) && self.recipe == other.recipe && self.options.output_type == other.options.output_type
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.is_same_work(other) && self.options == other.options && self.view == other.view
    }

    /// An image that has been closed is no longer wanted.
    fn pixels(&self) -> Result<Arc<Cached>> {
        self.pixels.upgrade().ok_or(Error::Cancelled)
    }

    pub fn comparison<'a>(&'a self, engine: &'a Engine, control: &'a Control) -> Result<Comparison<'a>> {
        Comparison::new(engine, &*self.pixels()?, self.page, &self.recipe, &self.options, control)
    }

    /// The page of a compared result that stands for the one that is shown.
    pub fn page_in(&self, result: Region) -> Region {
        let mut page = self.page;
        for axis in Axis::OF_PAGES {
            page = page.with(axis, page.along(axis).min(result.along(axis).end - 1));
        }
        Region::in_page(page, result.rect())
    }
}

/// The recipe that was last bound to an image. It keeps its statistics while the user turns the pages.
#[derive(Clone, Default)]
pub struct BoundRecipe {
    /// It is held while a page is computed.
    bound: Arc<Mutex<Option<(Request, Processed)>>>,
    is_by_blocks: Arc<AtomicBool>,
}

impl BoundRecipe {
    /// Whether the work that is under way for one request gives what the other asks for as well.
    pub fn serves(&self, running: &Request, wanted: &Request) -> bool {
        let other_slice =
            Request { page: running.page.with(Axis::Z, wanted.page.z), view: wanted.view, ..running.clone() };
        self.is_by_blocks.load(Relaxed) && other_slice.is_same(wanted)
    }

    /// Where little of the page is visible, that part is computed first and given to `show`.
    pub fn compute(
        &self,
        engine: &Engine,
        request: &Request,
        visible: Corners,
        show: impl FnOnce(VisiblePart),
        control: &Control,
    ) -> (Result<Computed>, Report) {
        let mut bound = self.bound.lock().unwrap();
        let earlier = bound.take().filter(|(earlier, _)| {
            Request { page: request.page, view: request.view, ..earlier.clone() }.is_same(request)
        });
        let processed = match earlier {
            Some((_, processed)) => Ok(processed),
            None => request
                .pixels()
                .and_then(|pixels| engine.process_cached(pixels, &request.recipe, &request.options, control)),
        };
        let processed = match processed {
            Ok(processed) => processed,
            Err(error) => return (Err(error), Report::default()),
        };
        self.is_by_blocks.store(processed.is_by_blocks(), Relaxed);
        let outcome = match request.view {
            Some(view) => request.pixels().and_then(|pixels| {
                Ok(Computed::Detail(Box::new(Detail::compute(&pixels, &processed, request.page, view, control)?)))
            }),
            None => {
                compute_page(&processed, request, visible, show, control).map(|page| Computed::Page(Box::new(page)))
            }
        };
        let report = processed.report();
        if matches!(outcome, Ok(_) | Err(Error::Cancelled)) {
            *bound = Some((request.clone(), processed));
        }
        (outcome, report)
    }
}

fn compute_page(
    processed: &Processed,
    request: &Request,
    visible: Corners,
    show: impl FnOnce(VisiblePart),
    control: &Control,
) -> Result<Outcome> {
    let info = processed.info();
    let size = info.extent.page_size();
    let page = processed.page_for(request.page);
    let placements = processed.placements().to_vec();
    let rect = size.covering(visible);
    let computes_whole_pages = request.recipe.has_kernel() || processed.is_by_blocks();
    if (1..size.area() / 2).contains(&rect.area()) && !computes_whole_pages && !request.recipe.steps.is_empty() {
        let block = processed.read(Region::in_page(page, rect), &control.part(0.0))?;
        show(VisiblePart { plane: block.plane().clone(), rect, placements: placements.clone() });
        let start = Instant::now();
        while start.elapsed() < REST_DELAY && control.is_wanted() {
            thread::sleep(Duration::from_millis(1));
        }
        control.check()?;
    }
    let block = processed.read(Region::in_page(page, size.whole()), control)?;
    let mut metadata = processed.metadata();
    metadata.window = metadata.window_of(page.c);
    metadata.history.push(processed.report().history(&request.recipe));
    Ok(Outcome {
        shown: Shown::new(block.plane().clone(), &metadata),
        metadata,
        placements,
        page: info.index_of(page),
        page_count: info.extent.page_count(),
        has_own_window: processed.has_new_range(),
        request: request.clone(),
    })
}
