use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Operand, Operation, Parameter, Parts, Purpose, Schedule,
    Step, StepNotice, TileLaunches, Value, View, pointwise,
};
use crate::error::{Error, Result, file_name};
use crate::formats::Picture;
use crate::opencl::Argument;
use crate::picture::{Axis, Extent, Info, PagePosition, Patch, Patches, Rect, Region, SampleType};
use crate::source::FileImage;

pub static ARITHMETIC: Declaration = Declaration {
    name: "arithmetic",
    title: "Arithmetic",
    purpose: Purpose::Brightness,
    help: "Combines each pixel with a number, or with the same pixel of another image. Where that is missing or a \
        divisor of 0, the result is missing. Gives f32.",
    parameters: &[
        Parameter::new(
            "op",
            "The image comes first: subtract takes the other from it.",
            Domain::Choice(&["add", "subtract", "multiply", "divide", "min", "max"]),
            Value::Choice("subtract"),
        ),
        Parameter::new(
            "with",
            "Along each axis, a file has as many pages as the image, or one that serves them all.",
            Domain::Text("a number, or the path of an image"),
            Value::Text(Cow::Borrowed("0")),
        )
        .naming_file(),
    ],
    examples: &[
        "op=add,with=2.5",
        "op=multiply,with=-3",
        "op=max,with=100",
        "op=subtract,with=dark.tif",
        "op=divide,with=flat.tif",
        "op=min,with=dark.tif",
    ],
    bind,
};

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let operator = step.choice("op");
    let binding = match step.file("with") {
        Some(path) => with_file(operator, path, input)?,
        None => with_number(operator, step.text("with"))?,
    };
    Ok(binding.giving_other_quantity())
}

fn with_number(operator: &'static str, text: &str) -> Result<Binding> {
    let Some(number) = text.trim().parse::<f32>().ok().filter(|number| number.is_finite()) else {
        return Err(Error::Usage(format!("arithmetic's with must be a number within f32 or a file, not {text:?}.")));
    };
    if operator == "divide" && !number.is_normal() {
        return Err(Error::Usage("arithmetic cannot divide by 0; give another number.".into()));
    }
    Ok(Binding::new(Parts::of(Arithmetic { operator, other: Other::Number(number) })))
}

fn with_file(operator: &'static str, path: &Path, input: &Input) -> Result<Binding> {
    let picture = Arc::new(Picture::open_stack(&[path.into()])?);
    let name = file_name(path);
    let [info] = picture.images() else {
        let count = picture.images().len();
        return Err(Error::Failed(format!(
            "arithmetic needs one image, but {name} holds {count}; save the right one by itself."
        )));
    };
    let other = OtherImage::new(input.info, info).ok_or_else(|| {
        Error::Failed(format!(
            "arithmetic cannot combine an image of {} with {name}, which is {}; give a file with pages of the same \
            size, and either one page or as many as the image has.",
            input.info.extent, info.extent
        ))
    })?;
    let arithmetic = Arithmetic { operator, other: Other::Image(other) };
    Ok(Binding {
        images: vec![Arc::new(FileImage { picture, index: 0 })],
        notice_of_new_missing: Some(StepNotice::NewMissingPixels(name)),
        ..Binding::new(Parts::default().then_on(&[Operand::InputWithMissing, Operand::Image(0)], arithmetic))
    })
}

struct Arithmetic {
    operator: &'static str,
    other: Other,
}

enum Other {
    Number(f32),
    Image(OtherImage),
}

/// How the pages of the second image go with those of the first.
struct OtherImage {
    extent: Extent,
    /// One of the two has frames where the other has pages of no stated meaning.
    exchanges_z_and_t: bool,
}

impl OtherImage {
    /// None if it does not fit.
    fn new(first: &Info, second: &Info) -> Option<Self> {
        let may_exchange = first.has_unnamed_axis() || second.has_unnamed_axis();
        let fits = |other: &Self| {
            let pages_fit =
                |axis: Axis| [1, first.extent.along(axis)].contains(&other.extent.along(other.own_axis(axis)));
            first.extent.page_size() == other.extent.page_size() && Axis::OF_PAGES.into_iter().all(pages_fit)
        };
        [false, may_exchange]
            .map(|exchanges_z_and_t| Self { extent: second.extent, exchanges_z_and_t })
            .into_iter()
            .find(fits)
    }

    /// The axis that goes with this one of the first image, and the other way round.
    fn own_axis(&self, axis: Axis) -> Axis {
        match axis {
            Axis::Z if self.exchanges_z_and_t => Axis::T,
            Axis::T if self.exchanges_z_and_t => Axis::Z,
            _ => axis,
        }
    }

    fn region_for(&self, first: Region) -> Region {
        Region::from_fn(|axis| if self.extent.along(axis) == 1 { 0..1 } else { first.along(self.own_axis(axis)) })
    }
}

impl Arithmetic {
    fn value(&self, x: f64, other: f64) -> f64 {
        let result = match self.operator {
            _ if !x.is_finite() || !other.is_finite() => f64::NAN,
            "add" => x + other,
            "subtract" => x - other,
            "multiply" => x * other,
            // A device may take a divisor below the least normal float for 0.
            "divide" if other.abs() < f64::from(f32::MIN_POSITIVE) => f64::NAN,
            "divide" => x / other,
            "min" => x.min(other),
            _ => x.max(other),
        };
        if (result as f32).is_finite() || matches!(self.other, Other::Number(_)) { result } else { f64::NAN }
    }

    fn number(&self) -> f32 {
        if let Other::Number(number) = self.other { number } else { 0.0 }
    }
}

impl Operation for Arithmetic {
    fn needs(&self, input: usize, output: Region) -> Region {
        match &self.other {
            Other::Image(image) if input == 1 => image.region_for(output),
            _ => output,
        }
    }

    fn reference(&self, inputs: &[&Patches], page: PagePosition, output: Rect) -> Patch {
        let first = inputs[0].page(page);
        let second = inputs.get(1).map(|second| second.page(self.needs(1, Region::in_page(page, output)).page(0)));
        Patch::from_fn(output, |x, y| {
            self.value(first.at(x, y), second.map_or(self.number().into(), |second| second.at(x, y)))
        })
    }

    fn accuracy(&self) -> Accuracy {
        // Where a product or a quotient passes what was read, it is judged by its own size.
        Accuracy::Rounded { gain: 2.0 }
    }

    fn growth(&self) -> f64 {
        match (self.operator, &self.other) {
            ("multiply", Other::Number(number)) => f64::from(number.abs()),
            ("divide", Other::Number(number)) => f64::from(number.abs()).recip(),
            _ => 2.0,
        }
    }

    fn largest_constant(&self) -> f64 {
        if ["multiply", "divide"].contains(&self.operator) { 0.0 } else { self.number().abs().into() }
    }

    fn work_per_pixel(&self) -> f64 {
        4.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        pointwise::kernels(&format!("arithmetic_{}", self.operator), schedule)
    }

    fn launch(&self, tile: &mut TileLaunches) {
        if let (Other::Image(image), Some(second)) = (&self.other, tile.second) {
            // The kernel sees the second image with the target's pages, a single one being repeated.
            let stride = |axis: Axis| {
                let own = image.own_axis(axis);
                if image.extent.along(own) == 1 { 0 } else { second.stride(own) }
            };
            tile.second = Some(View { region: tile.target.region, strides: Axis::ALL.map(stride), ..second });
        }
        tile.launch_over_blocks("pointwise", &[Argument::Float4([self.number(), 0.0, 0.0, 0.0])]);
    }
}
