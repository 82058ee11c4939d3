//! The PSF of an objective without aberrations, by Richards and Wolf's integrals for unpolarised light.

use std::f64::consts::TAU;

use rayon::prelude::*;
use rustfft::num_complex::Complex64;

use super::Psf;

/// A camera's pixel collects the light of its whole area, which is sampled so many times along each side.
const SAMPLES_PER_PIXEL: usize = 5;
/// The radial profiles have so many samples in a pixel, or in an Airy radius if that is less.
const PROFILE_SAMPLES: f64 = 8.0;
/// A widefield cone has no end. Haze from further away than this is nearly flat, and is left in the image.
const LARGEST_RADIUS: usize = 96;
const LARGEST_DEPTH: usize = 64;
/// Beyond so many Airy radii, or so many distances from the focus to its first axial zero, a confocal sees nothing.
const CONFOCAL_REACH: f64 = 4.0;
/// The share of the emission's wavelength that a typical dye is excited at.
const EXCITATION: f64 = 0.93;
/// So many rings of so many points sample a pinhole.
const PINHOLE_SAMPLES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Modality {
    Widefield,
    /// With a pinhole of one Airy unit.
    Confocal,
}

/// All lengths are in nanometres.
#[derive(Clone, Copy)]
pub struct Microscope {
    pub modality: Modality,
    pub aperture: f64,
    pub index: f64,
    pub wavelength: f64,
    /// The width and the height of a pixel, and the distance between slices.
    pub voxel: [f64; 3],
}

/// The intensity in one slice, at evenly spaced distances from the axis.
struct Profile {
    spacing: f64,
    values: Vec<f64>,
}

impl Microscope {
    pub fn airy_radius(&self) -> f64 {
        0.61 * self.wavelength / self.aperture
    }

    /// For an image of this longest side and so many slices.
    pub fn psf(&self, side: usize, slices: usize) -> Psf {
        let [width, height, spacing] = self.voxel;
        let half_angle = (self.aperture / self.index).asin();
        let mut depth = (slices - 1).min(LARGEST_DEPTH);
        let mut reach = CONFOCAL_REACH * self.airy_radius();
        if self.modality == Modality::Confocal {
            let first_zero = self.wavelength / (self.index * (1.0 - half_angle.cos()));
            depth = depth.min((CONFOCAL_REACH * first_zero / spacing).ceil() as usize);
        } else {
            // Its rings fade so slowly that even the focal plane needs more room.
            reach = 4.0 * reach + depth as f64 * spacing * half_angle.tan();
        }
        let radius = |pixel: f64| ((reach / pixel).ceil() as usize).min(LARGEST_RADIUS).min(side);
        let radii = [radius(width), radius(height), depth];
        let farthest = ((radii[0] + 1) as f64 * width).hypot((radii[1] + 1) as f64 * height);
        let profiles = self.profiles(farthest.min(2.0 * reach), depth);
        // The eight octants are mirror images.
        let quadrants: Vec<Vec<f64>> = profiles.par_iter().map(|profile| self.quadrant(profile, radii)).collect();
        Psf::from_fn(radii, |offset| {
            let [x, y, z] = offset.map(|offset| offset.abs() as usize);
            quadrants[z][y * (radii[0] + 1) + x]
        })
    }

    fn quadrant(&self, profile: &Profile, radii: [usize; 3]) -> Vec<f64> {
        // A confocal's detector sees one point at a time, but that point moves while it does.
        let across_pixel = |pixel: usize, length: f64| {
            (0..SAMPLES_PER_PIXEL)
                .map(move |sample| (pixel as f64 + (sample as f64 + 0.5) / SAMPLES_PER_PIXEL as f64 - 0.5) * length)
        };
        let mut values = Vec::new();
        for row in 0..=radii[1] {
            for column in 0..=radii[0] {
                let mut sum = 0.0;
                for y in across_pixel(row, self.voxel[1]) {
                    sum += across_pixel(column, self.voxel[0]).map(|x| profile.at((x * x + y * y).sqrt())).sum::<f64>();
                }
                values.push(sum);
            }
        }
        values
    }

    /// For the focal plane and each of so many slices after it.
    fn profiles(&self, farthest: f64, depth: usize) -> Vec<Profile> {
        let emission = self.intensities(self.wavelength, farthest, depth);
        if self.modality == Modality::Widefield {
            return emission;
        }
        let mut profiles = self.intensities(EXCITATION * self.wavelength, farthest, depth);
        for (profile, emission) in profiles.iter_mut().zip(&emission) {
            for (index, value) in profile.values.iter_mut().enumerate() {
                *value *= emission.mean_in_disk(index as f64 * profile.spacing, self.airy_radius());
            }
        }
        profiles
    }

    fn intensities(&self, wavelength: f64, farthest: f64, depth: usize) -> Vec<Profile> {
        let wavenumber = TAU * self.index / wavelength;
        let half_angle = (self.aperture / self.index).asin();
        let spacing = (self.voxel[0].min(self.airy_radius()) / PROFILE_SAMPLES).max(farthest / 2000.0);
        // From one ray to the next, the phase must turn by less than a radian or so.
        let most_phase = wavenumber * half_angle * farthest.hypot(depth as f64 * self.voxel[2] * half_angle.sin());
        let ray_count = (most_phase as usize).clamp(64, 2000);
        let rays: Vec<(f64, f64)> =
            (0..ray_count).map(|ray| (half_angle * (ray as f64 + 0.5) / ray_count as f64).sin_cos()).collect();

        let terms_at = |index: usize| -> Vec<[f64; 3]> {
            let terms = |&(sine, cosine): &(f64, f64)| {
                let argument = wavenumber * index as f64 * spacing * sine;
                let bessels = [libm::j0(argument), libm::j1(argument), libm::jn(2, argument)];
                let weight = cosine.sqrt() * sine;
                [weight * (1.0 + cosine) * bessels[0], weight * sine * bessels[1], weight * (1.0 - cosine) * bessels[2]]
            };
            rays.iter().map(terms).collect()
        };
        let terms: Vec<Vec<[f64; 3]>> = (0..(farthest / spacing) as usize + 2).into_par_iter().map(terms_at).collect();

        let profile_of = |slice: usize| {
            let defocus = wavenumber * slice as f64 * self.voxel[2];
            let phases: Vec<Complex64> = rays.iter().map(|(_, cosine)| Complex64::cis(defocus * cosine)).collect();
            let intensity = |terms: &Vec<[f64; 3]>| {
                let mut fields = [Complex64::ZERO; 3];
                for (terms, phase) in terms.iter().zip(&phases) {
                    for (field, term) in fields.iter_mut().zip(terms) {
                        *field += phase * term;
                    }
                }
                fields[0].norm_sqr() + 2.0 * fields[1].norm_sqr() + fields[2].norm_sqr()
            };
            Profile { spacing, values: terms.iter().map(intensity).collect() }
        };
        (0..=depth).into_par_iter().map(profile_of).collect()
    }
}

impl Profile {
    fn at(&self, distance: f64) -> f64 {
        let place = distance / self.spacing;
        let index = place as usize;
        match self.values.get(index..index + 2) {
            Some(&[inner, outer]) => inner + (outer - inner) * (place - index as f64),
            _ => 0.0,
        }
    }

    /// The disk's centre is at this distance from the axis.
    fn mean_in_disk(&self, distance: f64, radius: f64) -> f64 {
        let share = |index: usize| (index as f64 + 0.5) / PINHOLE_SAMPLES as f64;
        let mut sum = 0.0;
        for ring in 0..PINHOLE_SAMPLES {
            for point in 0..PINHOLE_SAMPLES {
                // The rings have equal areas, and the disk's two halves are alike.
                let offset = Complex64::from_polar(radius * share(ring).sqrt(), share(point) * TAU / 2.0);
                sum += self.at((offset + distance).norm());
            }
        }
        sum / PINHOLE_SAMPLES.pow(2) as f64
    }
}
