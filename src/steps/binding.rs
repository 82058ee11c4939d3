//! A step fitted to its input. It says what the step reads and what it gives, before any pixel has been looked at.

use std::sync::Arc;

use super::{KernelCall, Parts, StepNotice, Survey};
use crate::error::Result;
use crate::picture::{Axis, Calibration, SampleType};
use crate::source::{Choice, Source, Statistics};

pub struct Binding {
    pub work: Work,
    /// The type that a recipe gives from this step on, if the step decides that.
    pub result_type: Option<SampleType>,
    /// Whether its values no longer suit the input's display range.
    pub has_new_range: bool,
    /// The images that it reads besides its input.
    pub images: Vec<Arc<dyn Source>>,
    /// The result's pixel size, if the step states one.
    pub calibration: Option<Calibration>,
    /// The values that it chose for `auto` without looking at pixels.
    pub choices: Vec<Choice>,
    pub notices: Vec<StepNotice>,
    /// What to say if the result has missing pixels that its input does not.
    pub notice_of_new_missing: Option<StepNotice>,
    /// Whether it gives missing pixels even where its input can have none.
    pub makes_missing: bool,
    /// Whether it turns the pages by an angle that no placement describes.
    pub turns_freely: bool,
    /// Whether a notice counts the pixels that it changes. It must keep their type and their places.
    pub counts_replaced: bool,
    pub values: Values,
    /// What finds its real operations, if `work` only stands in for them.
    pub survey: Option<Survey>,
    /// The axis along which it moves each frame by itself.
    pub frame_axis: Option<Axis>,
    /// The rest of the step, in parts that each read the one before. Their surveys are of the step's input.
    pub rest: Vec<Binding>,
}

/// What becomes of the input's values. It tells whether rounding the result can change its total.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    Kept,
    /// Each is as steady as the mean of so many.
    Averaged(f64),
    /// They go onto another scale, on which the input's total means nothing.
    Remapped,
}

impl Values {
    /// An interpolation weighs a few pixels, and about this many count.
    pub const INTERPOLATED: Self = Self::Averaged(2.0);

    pub fn followed_by(self, next: Self) -> Self {
        match (self, next) {
            (Self::Remapped, _) | (_, Self::Remapped) => Self::Remapped,
            // The areas of two blurs add up, as their variances do.
            (Self::Averaged(first), Self::Averaged(second)) => Self::Averaged(first + second),
            (Self::Kept, other) | (other, Self::Kept) => other,
        }
    }
}

#[derive(Clone)]
pub enum Work {
    Operations(Parts),
    Measured(Measured),
    /// A user's kernel, which takes a whole page at a time.
    Kernel(KernelCall),
}

/// What statistics are gathered over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// All the slices and frames of one channel, so that equal values give equal results on every page.
    Channel,
    Page,
}

/// Gets the statistics of the binding's scope, and those of the page in hand.
pub(super) type Build = dyn Fn(&Statistics, &Statistics) -> Result<Parts> + Send + Sync;

/// Operations that depend on statistics of the input. They keep its extent.
#[derive(Clone)]
pub struct Measured {
    pub scope: Scope,
    /// Whether they are built anew for each page, whatever the scope.
    pub is_by_page: bool,
    /// Whether every output is one of the inputs. Otherwise they give f32.
    pub is_exact: bool,
    /// Whether they read only the input with its missing pixels, and decide which of the result's are missing.
    pub sees_missing: bool,
    /// Whether a pixel depends on its neighbours, although the step gives a new range.
    pub mixes_neighbours: bool,
    /// Whether one of them is a `BlockOperation`.
    pub is_by_blocks: bool,
    pub reads_across_slices: bool,
    pub build: Arc<Build>,
}

impl Measured {
    pub fn new(scope: Scope, build: impl Fn(&Statistics) -> Result<Parts> + Send + Sync + 'static) -> Self {
        Self { is_by_page: scope == Scope::Page, ..Self::by_page(scope, move |statistics, _| build(statistics)) }
    }

    /// For a step that also looks at each page by itself. `build` gets the scope's statistics, and the page's.
    pub fn by_page(
        scope: Scope,
        build: impl Fn(&Statistics, &Statistics) -> Result<Parts> + Send + Sync + 'static,
    ) -> Self {
        Self {
            scope,
            is_by_page: true,
            is_exact: false,
            sees_missing: false,
            mixes_neighbours: false,
            is_by_blocks: false,
            reads_across_slices: false,
            build: Arc::new(build),
        }
    }

    pub fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }
}

impl Binding {
    pub fn new(work: impl Into<Work>) -> Self {
        Self {
            work: work.into(),
            result_type: None,
            has_new_range: false,
            images: Vec::new(),
            calibration: None,
            choices: Vec::new(),
            notices: Vec::new(),
            notice_of_new_missing: None,
            makes_missing: false,
            turns_freely: false,
            counts_replaced: false,
            values: Values::Kept,
            survey: None,
            frame_axis: None,
            rest: Vec::new(),
        }
    }

    pub fn giving(self, result_type: SampleType) -> Self {
        Self { result_type: Some(result_type), ..self }
    }

    pub fn with_values(self, values: Values) -> Self {
        Self { values, ..self }
    }

    pub fn with_new_range(self) -> Self {
        Self { has_new_range: true, ..self }
    }

    /// For a step that gives another quantity than brightness, as an edge filter does.
    pub fn giving_other_quantity(self) -> Self {
        self.giving(SampleType::F32).with_new_range()
    }
}

impl From<Parts> for Work {
    fn from(parts: Parts) -> Self {
        Self::Operations(parts)
    }
}

impl From<Measured> for Work {
    fn from(measured: Measured) -> Self {
        Self::Measured(measured)
    }
}
