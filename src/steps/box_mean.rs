use super::page_axes::{Lengths, t_of_filter, z_of_filter};
use super::square_fold::{Fold, fold_box};
use super::{Declaration, Domain, Parameter, Parts, Purpose, Values};

const RADIUS_ALONG_PAGES: Domain = Domain::whole(0.0..=500.0, 0.0..=10.0);

pub static BOX: Declaration = Declaration {
    name: "box",
    title: "Box blur",
    purpose: Purpose::Noise,
    help: "Blurs with the mean of a square, or with z or t, of a box.",
    parameters: &[
        Parameter::radius_or_zero(500.0, 50.0),
        z_of_filter(RADIUS_ALONG_PAGES),
        t_of_filter(RADIUS_ALONG_PAGES),
    ],
    examples: &["radius=3", "radius=0,t=1"],
    bind: |step, input| {
        let lengths = Lengths::of_radius(step, input)?;
        let parts = fold_box(Parts::default(), input.info.extent, &lengths, Fold::Mean);
        let averaged = lengths.pixel_count(|radius| 2.0 * radius + 1.0);
        Ok(lengths.bind(parts).with_values(Values::Averaged(averaged)))
    },
};
