//! Images whose truth is known, with noise as detectors make it, and what users measure on them.

use std::f64::consts::PI;
use std::sync::Arc;

use fastrand::Rng;
use greyscope::formats::Picture;
use greyscope::picture::{Plane, Rect, SampleType};
use greyscope::steps::Recipe;

use crate::support::*;

pub fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (2.0 * PI * random.f64()).cos()
}

pub fn photons(mean: f64, random: &mut Rng) -> f64 {
    if mean > 50.0 {
        return (mean + mean.sqrt() * normal(random)).round();
    }
    let mut count = 0.0;
    let mut product = random.f64();
    while product > (-mean).exp() {
        count += 1.0;
        product *= random.f64();
    }
    count
}

/// A square image. `value` gets a pixel's place and a seeded generator.
pub fn scene(side: usize, sample_type: SampleType, mut value: impl FnMut(f64, f64, &mut Rng) -> f64) -> Arc<Plane> {
    let mut random = Rng::with_seed(1);
    let mut pixels = Vec::new();
    for index in 0..side * side {
        pixels.push(value((index % side) as f64, (index / side) as f64, &mut random));
    }
    plane(side, sample_type, &pixels)
}

/// A Gaussian with a peak of 1.
pub fn spot(dx: f64, dy: f64, sigma: f64) -> f64 {
    (-(dx * dx + dy * dy) / (2.0 * sigma * sigma)).exp()
}

/// Spots that are 24 pixels apart, each lying differently between the pixels. The first is near (12, 12).
pub fn spots(x: f64, y: f64, sigma: f64) -> f64 {
    let from_middle = |place: f64| place % 24.0 - 12.0 - (place / 24.0).floor() / 8.0;
    spot(from_middle(x), from_middle(y), sigma)
}

/// From 0 to 1: round cells with soft edges and a little texture, on black.
pub fn cells(x: f64, y: f64) -> f64 {
    let radius = (x % 48.0 - 24.0).hypot(y % 48.0 - 24.0);
    (0.8 + 0.2 * (x / 5.0).sin() * (y / 7.0).cos()) / (1.0 + (radius - 14.0).exp())
}

/// A part of a photograph that was not trained on.
pub fn photograph(width: usize, height: usize) -> Arc<Plane> {
    let whole = Arc::new(pages_of(&Picture::open(asset("camera.png").as_ref()).unwrap()).remove(0).plane);
    reference(&whole, &format!("crop:x=160,y=60,width={width},height={height}"), None).0
}

pub fn padded(inside: &Plane, width: usize, value: f64) -> Arc<Plane> {
    let own = width..width + inside.size().width;
    scene(own.end + width, inside.sample_type(), |x, y, _| {
        let is_inside = own.contains(&(x as usize)) && own.contains(&(y as usize));
        if is_inside { inside.value(x as usize - width, y as usize - width) } else { value }
    })
}

pub fn with_pixels(image: &Plane, places: &[(usize, usize)], change: impl Fn(f64) -> f64) -> Arc<Plane> {
    let mut pixels = values(image);
    for (x, y) in places {
        let pixel = &mut pixels[y * image.size().width + x];
        *pixel = change(*pixel);
    }
    plane(image.size().width, image.sample_type(), &pixels)
}

/// The values of the square that starts at this column and row.
pub fn square(image: &Plane, x: usize, y: usize, side: usize) -> Vec<f64> {
    image.patch(Rect::new(x..x + side, y..y + side)).values().into()
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn deviation(values: &[f64]) -> f64 {
    let mean = mean(values);
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}

pub fn least(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::INFINITY, f64::min)
}

pub fn greatest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// The root of the mean squared difference.
pub fn distance(first: &[f64], second: &[f64]) -> f64 {
    assert_eq!(first.len(), second.len());
    mean(&first.iter().zip(second).map(|(a, b)| (a - b).powi(2)).collect::<Vec<_>>()).sqrt()
}

pub fn preset(name: &str) -> String {
    Recipe::load(asset(&format!("recipes/{name}.toml")).as_ref()).unwrap().to_string().replace(" | ", " ")
}

#[track_caller]
pub fn assert_near(found: f64, wanted: f64, share: f64, what: &str) {
    assert!((found / wanted - 1.0).abs() <= share, "{what}: {found} is not within {share} of {wanted}");
}
