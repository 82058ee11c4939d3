//! Steps that only move pixels.

use super::launch::kernel_file;
use super::{
    Accuracy, Binding, Declaration, Domain, Input, Kernels, Operation, Parameter, Parts, Schedule, Step, TileLaunches,
    Value,
};
use crate::error::Error;
use crate::opencl::Argument;
use crate::picture::{Axis, Orientation, Patch, Placement, Rect, SampleType};

const CORNER: Domain = Domain::whole(0.0..=1e8, 0.0..=2048.0);
const SIDE: Domain = Domain::whole(1.0..=1e8, 1.0..=4096.0);

pub static CROP: Declaration = Declaration {
    name: "crop",
    help: "Keeps a rectangle.",
    parameters: &[
        Parameter {
            name: "x",
            help: "Its first column, from 0 at the left.",
            domain: CORNER,
            default: Value::Number(0.0),
        },
        Parameter { name: "y", help: "Its first row, from 0 at the top.", domain: CORNER, default: Value::Number(0.0) },
        Parameter { name: "width", help: "Auto reaches the right edge.", domain: SIDE, default: Value::Auto },
        Parameter { name: "height", help: "Auto reaches the bottom edge.", domain: SIDE, default: Value::Auto },
    ],
    examples: &["height=1"],
    bind: crop,
};

pub static ROTATE: Declaration = Declaration {
    name: "rotate",
    help: "Turns by right angles.",
    parameters: &[Parameter {
        name: "degrees",
        help: "Clockwise.",
        domain: Domain::Choice(&["90", "180", "270", "-90", "0"]),
        default: Value::Choice("90"),
    }],
    examples: &["degrees=90"],
    bind: |step, input| {
        let degrees = step.choice("degrees");
        let (mirror_x, mirror_y) = (["90", "180"].contains(&degrees), ["180", "270", "-90"].contains(&degrees));
        Ok(Parts::of(Placement::turned(
            input.size.into(),
            Orientation { transpose: mirror_x != mirror_y, mirror_x, mirror_y },
        )))
    },
};

pub static FLIP: Declaration = Declaration {
    name: "flip",
    help: "Mirrors the image.",
    parameters: &[Parameter {
        name: "axis",
        help: "Horizontal swaps left and right.",
        domain: Domain::Choice(&["horizontal", "vertical"]),
        default: Value::Choice("horizontal"),
    }],
    examples: &["axis=vertical"],
    bind: |step, input| {
        let mirror_x = step.choice("axis") == "horizontal";
        Ok(Parts::of(Placement::turned(
            input.size.into(),
            Orientation { transpose: false, mirror_x, mirror_y: !mirror_x },
        )))
    },
};

fn crop(step: &Step, input: &Input) -> Binding {
    let span = |start: &str, length: &str, limit: usize| {
        let start = step.count(start);
        Some(start..step.number_unless_auto(length).map_or(limit, |length| start + length as usize))
            .filter(|span| !span.is_empty() && span.end <= limit)
    };
    let (Some(columns), Some(rows)) = (span("x", "width", input.size.width), span("y", "height", input.size.height))
    else {
        return Err(Error::Failed(format!("{step} does not fit in an image of {}.", input.size)).into());
    };
    Ok(Parts::of(Placement::cropped(Rect::new(columns, rows).into())))
}

/// The input pixel that an output pixel is.
fn source(placement: &Placement, x: isize, y: isize) -> (isize, isize) {
    let along = |axis: Axis, index: isize| {
        let first = placement.nearest(axis, 0) as isize;
        if placement.is_mirrored(axis) { first - index } else { first + index }
    };
    let (x, y) = (along(Axis::X, x), along(Axis::Y, y));
    if placement.source_axis(Axis::X) == Axis::X { (x, y) } else { (y, x) }
}

/// For a placement that does not stretch.
impl Operation for Placement {
    fn placement(&self) -> Placement {
        *self
    }

    fn needs(&self, output: Rect) -> Rect {
        let pixel = |x: usize, y: usize| {
            let (x, y) = source(self, x as isize, y as isize);
            Rect { x: x as usize, y: y as usize, width: 1, height: 1 }
        };
        pixel(output.x, output.y).with(pixel(output.columns().end - 1, output.rows().end - 1))
    }

    fn reference(&self, inputs: &[&Patch], output: Rect) -> Patch {
        Patch::from_fn(output, |x, y| {
            let (x, y) = source(self, x, y);
            inputs[0].at(x, y)
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::Exact
    }

    fn work_per_pixel(&self) -> f64 {
        4.0
    }

    fn kernels(&self, schedule: &Schedule, _: SampleType) -> Kernels {
        Kernels::new(&[kernel_file!("rearrange.cl")], schedule.pick([4, 1], [16, 32]), schedule.group([8, 16]))
    }

    fn launch(&self, tile: &mut TileLaunches) {
        let (view, target) = (tile.source, tile.target.rect);
        let sample = |dx: isize, dy: isize| {
            let (x, y) = source(self, target.x as isize + dx, target.y as isize + dy);
            ((y - view.rect.y as isize) * view.pitch as isize + x - view.rect.x as isize) as i32
        };
        let first = sample(0, 0);
        tile.launch_over_blocks(
            "rearrange",
            &[Argument::Int(first), Argument::Int2([sample(1, 0) - first, sample(0, 1) - first])],
        );
    }
}
