//! Where a pixel lies on the sky, for the projections about one point that cameras' images have.

use std::f64::consts::{FRAC_PI_2, PI};

use super::cards::Cards;
use super::wcs::Wcs;
use crate::picture::Metadata;

/// Of SIP's and TPV's polynomials.
const MOST_ORDER: i32 = 9;

pub struct Sky {
    /// Otherwise the coordinates are right ascension and declination.
    pub is_galactic: bool,
    /// The latitude for a distance from the point of the projection, both in radians.
    native_latitude: fn(f64) -> f64,
    /// For a header whose first row is the bottom one.
    height: Option<f64>,
    reference_pixel: [f64; 2],
    /// For each axis, SIP's powers of x and y, each with its factor.
    pixel_terms: [Vec<([i32; 2], f64)>; 2],
    matrix: [[f64; 2]; 2],
    /// For each axis, TPV's factors.
    plane_terms: Option<[Vec<f64>; 2]>,
    /// Which axis is the longitude's.
    longitude_axis: usize,
    /// The longitude and the latitude of the reference pixel, and the native longitude of the pole, in radians.
    angles: [f64; 3],
}

impl Sky {
    /// For an image as it was read. None unless its header has coordinates of a kind that is known here.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let header = metadata.fits.as_ref()?;
        let cards = Cards(header.cards.clone());
        let wcs = Wcs::main(&cards);
        let kinds = [cards.text("CTYPE1")?, cards.text("CTYPE2")?];
        let longitude_axis = kinds.iter().position(|kind| kind.starts_with("RA--") || kind.starts_with("GLON"))?;
        let latitude_axis = 1 - longitude_axis;
        let is_in_degrees = [0, 1].iter().all(|&axis| wcs.unit(axis).as_deref() == Some("deg"));
        wcs.calibration().filter(|_| is_in_degrees)?;

        let projection = kinds[0].get(5..8)?;
        let parameter = |axis: usize, number: usize| cards.number(&format!("PV{}_{number}", axis + 1));
        let is_slanted = (1..=2).any(|number| parameter(latitude_axis, number).is_some_and(|slant| slant != 0.0));
        let has_sip = kinds[0].ends_with("-SIP");
        let native_latitude: fn(f64) -> f64 = match projection {
            "TAN" | "TPV" => |distance| 1f64.atan2(distance),
            "SIN" if !is_slanted => f64::acos,
            "ARC" => |distance| FRAC_PI_2 - distance,
            "STG" => |distance| FRAC_PI_2 - 2.0 * (distance / 2.0).atan(),
            "ZEA" => |distance| FRAC_PI_2 - 2.0 * (distance / 2.0).asin(),
            _ => return None,
        };
        // Programs that wrote TPV before it had a name call it TAN.
        let is_tpv = projection == "TPV" || projection == "TAN" && is_slanted && !has_sip;
        let factors = |axis: usize| (0..40).map(|term| parameter(axis, term).unwrap_or(f64::from(term == 1))).collect();

        let latitude = wcs.vector("CRVAL", latitude_axis)?.to_radians();
        let pole = cards.number("LONPOLE").map_or(if latitude >= FRAC_PI_2 { 0.0 } else { PI }, f64::to_radians);
        Some(Self {
            is_galactic: kinds[longitude_axis].starts_with("GLON"),
            native_latitude,
            height: (!header.is_top_down).then_some(header.extent.page_size().height as f64),
            reference_pixel: [0, 1].map(|axis| wcs.vector("CRPIX", axis).unwrap_or(0.0)),
            pixel_terms: ["A", "B"].map(|name| if has_sip { sip_terms(&cards, name) } else { Vec::new() }),
            matrix: [0, 1].map(|row| [0, 1].map(|column| wcs.rate(row, column))),
            plane_terms: is_tpv.then(|| [0, 1].map(factors)),
            longitude_axis,
            angles: [wcs.vector("CRVAL", longitude_axis)?.to_radians(), latitude, pole],
        })
    }

    /// The longitude and the latitude in degrees, of the middle of a pixel that is counted from 0 at the top left.
    pub fn position(&self, x: f64, y: f64) -> Option<[f64; 2]> {
        let pixel = [x + 1.0, self.height.map_or(y + 1.0, |height| height - y)];
        let [u, v] = [0, 1].map(|axis| pixel[axis] - self.reference_pixel[axis]);
        let shift = |axis: usize| -> f64 {
            self.pixel_terms[axis].iter().map(|&([p, q], factor)| factor * u.powi(p) * v.powi(q)).sum()
        };
        let offset = [u + shift(0), v + shift(1)];
        let mut plane = self.matrix.map(|row| row[0] * offset[0] + row[1] * offset[1]);
        if let Some([first, second]) = &self.plane_terms {
            plane = [tpv(first, plane[0], plane[1]), tpv(second, plane[1], plane[0])];
        }
        let east = plane[self.longitude_axis].to_radians();
        let north = plane[1 - self.longitude_axis].to_radians();

        let [centre_longitude, centre_latitude, pole] = self.angles;
        let (sin_native, cos_native) = (self.native_latitude)(east.hypot(north)).sin_cos();
        let (sin_turn, cos_turn) = (east.atan2(-north) - pole).sin_cos();
        let (sin_centre, cos_centre) = centre_latitude.sin_cos();
        let along = sin_native * cos_centre - cos_native * sin_centre * cos_turn;
        let longitude = centre_longitude + (-cos_native * sin_turn).atan2(along);
        let latitude = (sin_native * sin_centre + cos_native * cos_centre * cos_turn).clamp(-1.0, 1.0).asin();
        latitude.is_finite().then(|| [longitude.to_degrees().rem_euclid(360.0), latitude.to_degrees()])
    }
}

fn sip_terms(cards: &Cards, name: &str) -> Vec<([i32; 2], f64)> {
    let mut terms = Vec::new();
    for p in 0..=MOST_ORDER {
        for q in 0..=MOST_ORDER - p {
            terms.extend(cards.number(&format!("{name}_{p}_{q}")).map(|factor| ([p, q], factor)));
        }
    }
    terms
}

/// The terms go by order, each from the highest power of `own` down, and an odd order ends with a power of the radius.
fn tpv(factors: &[f64], own: f64, other: f64) -> f64 {
    let mut terms = Vec::new();
    for order in 0..=MOST_ORDER {
        terms.extend((0..=order).map(|power| own.powi(order - power) * other.powi(power)));
        if order % 2 == 1 {
            terms.push(own.hypot(other).powi(order));
        }
    }
    factors.iter().zip(terms).map(|(factor, term)| factor * term).sum()
}
