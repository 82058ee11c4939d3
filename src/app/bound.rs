//! The recipe that was last bound to an image. It keeps its statistics and its display ranges while pages are turned.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::detail::Detail;
use super::display::{Planes, Spreads};
use super::request::{Computed, Outcome, Outline, Part, Request, planes_of, projection};
use crate::engine::{Control, Engine, Options, Processed, Report};
use crate::error::{Error, Result};
use crate::figure::{Spread, has_own_range};
use crate::picture::{Axis, Corners, Placement};
use crate::steps::Recipe;

/// The rest of the page waits this long after its visible part, in case the slider moves on.
const REST_DELAY: Duration = Duration::from_millis(200);
/// A page whose values span more than so many times those of the page that gave the display range gives a new one.
const MOST_EXCESS: f64 = 2.0;

#[derive(Clone, Default)]
pub struct BoundRecipe {
    /// It is held while anything is computed.
    kept: Arc<Mutex<Kept>>,
    is_by_blocks: Arc<AtomicBool>,
}

#[derive(Default)]
struct Kept {
    bound: Option<Bound>,
    /// The input's projection, which a change of the steps leaves as it is.
    projected: Option<(Request, Planes)>,
    projected_spreads: Spreads,
}

struct Bound {
    request: Request,
    result: Processed,
    /// Each is of the first page that was shown, or of a later one with far more contrast.
    spreads: Spreads,
}

impl BoundRecipe {
    /// Whether the work that is under way for one request gives what the other asks for as well.
    pub fn serves(&self, running: &Request, wanted: &Request) -> bool {
        let mut running = running.anywhere_along(Axis::Z);
        running.viewport = wanted.viewport;
        self.is_by_blocks.load(Relaxed) && running == wanted.anywhere_along(Axis::Z)
    }

    /// For reading more of the result than the page that is shown.
    pub fn with_result<T>(
        &self,
        engine: &Engine,
        request: &Request,
        control: &Control,
        work: impl FnOnce(&Processed) -> Result<T>,
    ) -> Result<T> {
        work(&self.kept.lock().unwrap().bind(engine, request, control)?.result)
    }

    /// Where little of the page is visible, that part is computed first and given to `show`.
    pub fn compute(
        &self,
        engine: &Engine,
        request: &Request,
        visible: Corners,
        show: impl FnOnce(Arc<Outline>, Part),
        control: &Control,
    ) -> (Result<Computed>, Report) {
        let mut kept = self.kept.lock().unwrap();
        let projected = match kept.project_input(engine, request, &control.part(0.0)) {
            Ok(projected) => projected,
            Err(error) => return (Err(error), Report::default()),
        };
        let bound = match kept.bind(engine, request, control) {
            Ok(bound) => bound,
            Err(error) => return (Err(error), Report::default()),
        };
        self.is_by_blocks.store(bound.result.is_by_blocks(), Relaxed);
        let computed = match request.viewport {
            Some(viewport) => Detail::compute(request, &bound.result, viewport, control).map(|mut detail| {
                if let Some(part) = &detail.after {
                    detail.spreads = bound.spreads_with(&part.planes);
                }
                Computed::Detail(Box::new(detail))
            }),
            None => bound.compute_page(request, visible, show, control).map(|mut outcome| {
                if let Some((planes, spreads)) = projected {
                    outcome.projected_input = Some(planes);
                    outcome.projected_spreads = spreads;
                }
                Computed::Page(Box::new(outcome))
            }),
        };
        let report = bound.result.report();
        if !matches!(computed, Ok(_) | Err(Error::Cancelled)) {
            kept.bound = None;
        }
        (computed, report)
    }
}

impl Kept {
    fn bind(&mut self, engine: &Engine, request: &Request, control: &Control) -> Result<&mut Bound> {
        let bound = match self.bound.take().filter(|bound| bound.request.is_same_result(request)) {
            Some(bound) => bound,
            None => {
                let result = engine.process_cached(request.pixels()?, &request.recipe, &request.options, control)?;
                Bound { request: request.clone(), result, spreads: Spreads::new() }
            }
        };
        Ok(self.bound.insert(bound))
    }

    fn project_input(
        &mut self,
        engine: &Engine,
        request: &Request,
        control: &Control,
    ) -> Result<Option<(Planes, Spreads)>> {
        let Some(axis) = request.projected else { return Ok(None) };
        if self.projected.as_ref().is_none_or(|(earlier, _)| !earlier.is_same_image(request)) {
            self.projected_spreads.clear();
        }
        let planes = match &self.projected {
            Some((earlier, planes)) if earlier.is_same_page(request) => planes.clone(),
            _ => {
                let recipe = Recipe { steps: vec![projection(axis)] };
                let options = Options { output_type: None, ..request.options.clone() };
                let projected = engine.process_cached(request.pixels()?, &recipe, &options, control)?;
                let region = request.region(projected.info().extent.page_size().whole());
                planes_of(&projected.read(region, control)?, region)?
            }
        };
        add_spreads(&mut self.projected_spreads, &planes);
        self.projected = Some((request.clone(), planes.clone()));
        Ok(Some((planes, self.projected_spreads.clone())))
    }
}

impl Bound {
    fn compute_page(
        &mut self,
        request: &Request,
        visible: Corners,
        show: impl FnOnce(Arc<Outline>, Part),
        control: &Control,
    ) -> Result<Outcome> {
        let outline = Arc::new(request.outline_in(&self.result));
        let size = outline.info.extent.page_size();
        let rect = size.covering(visible);
        let computes_whole_pages = request.recipe.has_kernel() || self.result.is_by_blocks();
        if (1..size.area() / 2).contains(&rect.area()) && !computes_whole_pages && !request.recipe.steps.is_empty() {
            let region = outline.region(rect);
            let planes = planes_of(&self.result.read(region, &control.part(0.0))?, region)?;
            show(outline.clone(), Part { planes, rect });
            let start = Instant::now();
            while start.elapsed() < REST_DELAY && control.is_wanted() {
                thread::sleep(Duration::from_millis(1));
            }
            control.check()?;
        }
        let region = outline.region(size.whole());
        let planes = planes_of(&self.result.read(region, control)?, region)?;
        Ok(Outcome {
            outline,
            spreads: self.spreads_with(&planes),
            planes,
            projected_input: None,
            projected_spreads: Spreads::new(),
            request: request.clone(),
        })
    }

    /// None unless the result may need ranges of its own. A user's kernel can give any values.
    fn spreads_with(&mut self, planes: &Planes) -> Spreads {
        // In the projection view, the input's pages are combined as well.
        let sets_it_apart =
            |placement: &&Placement| self.request.projected.is_none() || placement.scale(Axis::C) != 1.0;
        let placements: Vec<_> = self.result.placements().iter().filter(sets_it_apart).copied().collect();
        if has_own_range(self.result.has_new_range(), &placements) || self.request.recipe.has_kernel() {
            add_spreads(&mut self.spreads, planes);
        }
        self.spreads.clone()
    }
}

fn add_spreads(spreads: &mut Spreads, planes: &Planes) {
    for (&channel, plane) in planes {
        let width = |(least, most): (f64, f64)| most - least;
        let holds = |kept: &Arc<Spread>| width(plane.summary().range()) <= MOST_EXCESS * width(kept.range);
        if !spreads.get(&channel).is_some_and(holds) {
            spreads.insert(channel, Arc::new(Spread::of_plane(plane)));
        }
    }
}
