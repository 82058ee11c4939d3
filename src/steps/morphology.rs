//! The least or greatest value around each pixel, and the steps made of those.

use super::ellipsoid::Ellipsoid;
use super::neighbourhood::Neighbourhood;
use super::page_axes::{Lengths, t_of_filter, z_of_filter};
use super::pointwise::Formula;
use super::square_fold::{Fold, SquareFold, fold_box};
use super::{Binding, Declaration, Domain, Input, Operand, Parameter, Parts, Purpose, Step, Value};
use crate::error::Result;

const LARGEST_RADIUS: f64 = 250.0;
const RADIUS_ALONG_PAGES: Domain = Domain::whole(0.0..=LARGEST_RADIUS, 0.0..=10.0);
const PARAMETERS: &[Parameter] = &[
    Parameter::radius_or_zero(LARGEST_RADIUS, 25.0),
    z_of_filter(RADIUS_ALONG_PAGES),
    t_of_filter(RADIUS_ALONG_PAGES),
    Parameter::new(
        "shape",
        "A disk is dx^2 + dy^2 <= radius^2. With z or t, a square becomes a box, and a disk an ellipsoid.",
        Domain::Choice(&["square", "disk"]),
        Value::Choice("square"),
    ),
];

pub static ERODE: Declaration = Declaration {
    name: "erode",
    title: "Erode",
    purpose: Purpose::Shapes,
    help: "Shrinks bright things: the least value around each pixel.",
    parameters: PARAMETERS,
    examples: &["radius=5", "radius=8", "radius=3,shape=disk", "radius=2,z=1"],
    bind: |step, input| in_turn(&[Fold::Least], step, input),
};

pub static DILATE: Declaration = Declaration {
    name: "dilate",
    title: "Dilate",
    purpose: Purpose::Shapes,
    help: "Grows bright things: the greatest value around each pixel.",
    parameters: PARAMETERS,
    examples: &["radius=1", "radius=1,t=1", "radius=3,z=2,t=1,shape=disk"],
    bind: |step, input| in_turn(&[Fold::Greatest], step, input),
};

pub static OPEN: Declaration = Declaration {
    name: "open",
    title: "Opening",
    purpose: Purpose::Shapes,
    help: "Removes small bright things: erode, then dilate.",
    parameters: PARAMETERS,
    examples: &["radius=2,shape=disk"],
    bind: |step, input| in_turn(&[Fold::Least, Fold::Greatest], step, input),
};

pub static CLOSE: Declaration = Declaration {
    name: "close",
    title: "Closing",
    purpose: Purpose::Shapes,
    help: "Fills small dark things: dilate, then erode.",
    parameters: PARAMETERS,
    examples: &["radius=2"],
    bind: |step, input| in_turn(&[Fold::Greatest, Fold::Least], step, input),
};

pub static SUBTRACT_BACKGROUND: Declaration = Declaration {
    name: "subtract-background",
    title: "Subtract the background",
    purpose: Purpose::Brightness,
    help: "Keeps what is smaller than a square, bright on black: x - open(x), or on a light background close(x) - x.",
    parameters: &[
        Parameter::radius(25.0, LARGEST_RADIUS, 100.0),
        Parameter::new(
            "background",
            "What the things of interest lie on.",
            Domain::Choice(&["dark", "light"]),
            Value::Choice("dark"),
        ),
    ],
    examples: &["radius=4"],
    bind: |step, input| {
        let (folds, sign) = match step.choice("background") {
            "dark" => ([Fold::Least, Fold::Greatest], -1.0),
            _ => ([Fold::Greatest, Fold::Least], 1.0),
        };
        let [first, second] = folds.map(|fold| SquareFold { size: input.size, radius: step.count("radius"), fold });
        let background = Parts::of(first).then(second);
        Ok(Binding::new(background.then_with(Operand::Input, Formula::Difference { sign })).with_new_range())
    },
};

fn in_turn(folds: &[Fold], step: &Step, input: &Input) -> Result<Binding> {
    let extent = input.info.extent;
    let radii = Lengths::of_radius(step, input)?;
    let mut parts = Parts::default();
    for &fold in folds {
        parts = match step.choice("shape") {
            "disk" => parts.then(Ellipsoid::new(Neighbourhood::new(extent, &radii)?, fold)),
            _ => fold_box(parts, extent, &radii, fold),
        };
    }
    Ok(radii.bind(parts))
}
