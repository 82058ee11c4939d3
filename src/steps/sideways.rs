//! Kernels work along rows, and waste nearly all their time on a tall page that is a few pixels wide. A step that treats
//! rows and columns alike therefore takes such a page on its side.

use std::sync::Arc;

use super::binding::Build;
use super::parts::Part;
use super::rearrange::Rearrange;
use super::{Binding, Input, Measured, Operand, Parts, Step, Work};
use crate::error::Result;
use crate::picture::{Extent, Info, Orientation, Placement, Size};

const WIDEST_NARROW_PAGE: usize = 4;
/// A shorter page is quick either way, and not worth two more programs.
const SHORTEST_TALL_PAGE: usize = 4096;

/// A step that is not named here works on the page as it stands.
const ALIKE_BOTH_WAYS: [&str; 21] = [
    "scale-up2",
    "resize",
    "gaussian",
    "box",
    "unsharp",
    "sobel",
    "laplacian",
    "band-pass",
    "median",
    "erode",
    "dilate",
    "open",
    "close",
    "subtract-background",
    "remove-outliers",
    "bilateral",
    "nl-means",
    "deconvolve",
    "levels",
    "invert",
    "threshold",
];

impl Step {
    pub fn bind(&self, input: &Input) -> Result<Binding> {
        let is_column = input.size.width <= WIDEST_NARROW_PAGE && input.size.height >= SHORTEST_TALL_PAGE;
        if !is_column || !self.is_alike_both_ways() {
            return (self.declaration.bind)(self, input);
        }
        let upright = input.info.extent;
        let size = Size::new(input.size.height, input.size.width);
        let info = Info { extent: upright.with_page_size(size), ..input.info.clone() };
        let binding = (self.declaration.bind)(self, &Input { info: &info, size, ..*input })?;
        let work = match binding.work.clone() {
            Work::Operations(parts) => between_transposes(parts, upright).into(),
            Work::Measured(measured) => {
                let build = measured.build.clone();
                let build: Arc<Build> =
                    Arc::new(move |of_scope, of_page| Ok(between_transposes(build(of_scope, of_page)?, upright)));
                Measured { build, ..measured }.into()
            }
            kernel @ Work::Kernel(_) => kernel,
        };
        Ok(Binding { work, ..binding })
    }

    fn is_alike_both_ways(&self) -> bool {
        let names_a_side = self.name() == "resize"
            && (self.number_unless_auto("width").is_some() || self.number_unless_auto("height").is_some());
        let has_other_psf = self.name() == "deconvolve" && !self.has_gaussian_in_the_plane();
        ALIKE_BOTH_WAYS.contains(&self.name()) && !names_a_side && !has_other_psf
    }
}

fn between_transposes(parts: Parts, upright: Extent) -> Parts {
    let transposed =
        |extent: Extent| Placement::turned(extent, Orientation { transpose: true, mirror_x: false, mirror_y: false });
    let mut all = Parts::of(Rearrange(transposed(upright)));
    let mut extents = vec![transposed(upright).to];
    for Part { operation, operands } in parts.list {
        let number = |operand: &Operand| if let Operand::Output(index) = operand { index + 1 } else { 0 };
        extents.push(operation.placement(extents[number(&operands[0])]).to);
        let operands = operands.iter().map(|operand| Operand::Output(number(operand))).collect();
        all.list.push(Part { operation, operands });
    }
    all.then(Rearrange(transposed(extents[extents.len() - 1])))
}
