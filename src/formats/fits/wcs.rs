//! World coordinates, and the pixel size that they imply. Axes count from 0 here, and from 1 in the cards.

use super::cards::{Cards, keyword};
use crate::picture::Calibration;

/// The cards allow 99 axes, but the older spellings only this many, and no image has more.
pub const MOST_AXES: usize = 9;
/// With an axis's number after it, each gives one fact of that axis.
const VECTOR_STEMS: [&str; 11] =
    ["CRPIX", "CRVAL", "CDELT", "CTYPE", "CUNIT", "CNAME", "CRDER", "CSYER", "CROTA", "CZPHS", "CPERI"];

/// One of a header's descriptions: the main one, or an alternative with a letter after its keywords.
pub struct Wcs<'a> {
    pub cards: &'a Cards,
    pub letter: String,
}

impl<'a> Wcs<'a> {
    pub fn main(cards: &'a Cards) -> Self {
        Self { cards, letter: String::new() }
    }

    pub fn all_in(cards: &'a Cards) -> Vec<Self> {
        let mut letters: Vec<&str> =
            cards.0.iter().filter_map(|card| Some(AxisKey::parse(keyword(card))?.letter)).collect();
        letters.sort();
        letters.dedup();
        letters.into_iter().map(|letter| Self { cards, letter: letter.into() }).collect()
    }

    pub fn vector_key(&self, stem: &str, axis: usize) -> String {
        format!("{stem}{}{}", axis + 1, self.letter)
    }

    pub fn matrix_key(&self, stem: &str, row: usize, column: usize) -> String {
        format!("{stem}{}_{}{}", row + 1, column + 1, self.letter)
    }

    pub fn vector(&self, stem: &str, axis: usize) -> Option<f64> {
        self.cards.number(&self.vector_key(stem, axis))
    }

    pub fn element(&self, stem: &str, row: usize, column: usize) -> Option<f64> {
        self.cards.number(&self.matrix_key(stem, row, column))
    }

    fn keys(&self) -> impl Iterator<Item = AxisKey<'a>> {
        self.cards.0.iter().filter_map(|card| AxisKey::parse(keyword(card))).filter(|key| key.letter == self.letter)
    }

    pub fn has_matrix(&self, stem: &str) -> bool {
        self.keys().any(|key| key.stem == stem)
    }

    /// Whether any number ties this axis to the world.
    pub fn describes(&self, axis: usize) -> bool {
        self.keys().any(|key| ["CRPIX", "CRVAL", "CDELT", "CD", "PC"].contains(&key.stem) && key.names(axis))
    }

    pub fn step(&self, axis: usize) -> f64 {
        self.vector("CDELT", axis).unwrap_or(1.0)
    }

    /// An element of the PC matrix, which CROTA stands for in older headers.
    pub fn turn(&self, row: usize, column: usize) -> f64 {
        let angle = self.vector("CROTA", 1).filter(|_| row < 2 && column < 2 && !self.has_matrix("PC"));
        match (angle.map(f64::to_radians), row, column) {
            (Some(angle), 0, 1) => -angle.sin() * self.step(1) / self.step(0),
            (Some(angle), 1, 0) => angle.sin() * self.step(0) / self.step(1),
            (Some(angle), ..) => angle.cos(),
            _ => self.element("PC", row, column).unwrap_or(f64::from(row == column)),
        }
    }

    /// How far one pixel along `column` moves along world axis `row`.
    pub fn rate(&self, row: usize, column: usize) -> f64 {
        if self.has_matrix("CD") && !self.has_matrix("PC") {
            return self.element("CD", row, column).unwrap_or(0.0);
        }
        self.step(row) * self.turn(row, column)
    }

    pub fn unit(&self, axis: usize) -> Option<String> {
        let kind = self.cards.text(&self.vector_key("CTYPE", axis)).unwrap_or_default();
        let is_celestial = kind.get(4..5) == Some("-")
            && ["RA--", "DEC-", "LON", "LAT", "LN", "LT"].iter().any(|end| kind[..4].ends_with(end));
        let unit = self.cards.text(&self.vector_key("CUNIT", axis)).filter(|unit| !unit.is_empty());
        let unit = unit.or(is_celestial.then(|| "deg".into()))?;
        Some(if unit.to_lowercase().starts_with("deg") { "deg".into() } else { unit.replace("Angstrom", "Å") })
    }

    /// From one pixel to the next along an axis that is not mixed with others, in its own unit.
    pub fn stated_step(&self, axis: usize) -> Option<f64> {
        let is_stated = self.vector("CDELT", axis).or(self.element("CD", axis, axis)).is_some();
        is_stated.then(|| self.rate(axis, axis).abs())
    }

    pub fn length_of_step(&self, axis: usize, unit: &str) -> Option<f64> {
        let step = self.stated_step(axis)?;
        let own = Calibration::new(step, step, &self.unit(axis)?)?;
        if own.unit == unit { Some(step) } else { Some(own.in_unit(unit)?.x) }
    }

    /// Of the first two axes.
    pub fn calibration(&self) -> Option<Calibration> {
        let unit = self.unit(0).filter(|first| Some(first) == self.unit(1).as_ref())?;
        let [x, y] = [0, 1].map(|column| self.rate(0, column).hypot(self.rate(1, column)));
        let is_stated = self.has_matrix("CD") || self.has_matrix("PC") || self.vector("CDELT", 0).is_some();
        Calibration::new(x, y, &unit).filter(|_| is_stated)
    }
}

/// A keyword that holds the numbers of axes, such as `CRPIX3`, `PC1_2A` or `PV2_1`.
pub struct AxisKey<'a> {
    stem: &'a str,
    first: usize,
    /// Another axis for a matrix, and else the number of a parameter.
    second: Option<usize>,
    letter: &'a str,
}

impl<'a> AxisKey<'a> {
    pub fn parse(key: &'a str) -> Option<Self> {
        let (stem, rest) = key.split_at(key.find(|letter: char| letter.is_ascii_digit())?);
        let numbers = rest.strip_suffix(|letter: char| letter.is_ascii_uppercase()).unwrap_or(rest);
        let (first, second) = match numbers.split_once('_') {
            Some((first, second)) if ["PC", "CD", "PV", "PS"].contains(&stem) => (first, Some(second.parse().ok()?)),
            None if VECTOR_STEMS.contains(&stem) => (numbers, None),
            _ => return None,
        };
        let key = Self { stem, first: first.parse().ok()?, second, letter: &rest[numbers.len()..] };
        let is_axis = |number: usize| (1..=MOST_AXES).contains(&number);
        (is_axis(key.first) && (!key.is_matrix() || key.second.is_some_and(is_axis))).then_some(key)
    }

    fn is_matrix(&self) -> bool {
        ["PC", "CD"].contains(&self.stem)
    }

    pub fn names(&self, axis: usize) -> bool {
        self.first == axis + 1 || self.is_matrix() && self.second == Some(axis + 1)
    }

    /// The keyword once each axis has become `new_axis` of it.
    pub fn renumbered(&self, new_axis: impl Fn(usize) -> usize) -> String {
        let second = match self.second {
            Some(number) if self.is_matrix() => format!("_{}", new_axis(number - 1) + 1),
            Some(number) => format!("_{number}"),
            None => String::new(),
        };
        format!("{}{}{second}{}", self.stem, new_axis(self.first - 1) + 1, self.letter)
    }
}

/// Drafts of the standard wrote `PC1_2` as `PC001002` or `PC01_02`, and many archives still hold those.
pub fn modernise_matrix_keys(cards: &mut Cards) {
    let stated = cards.clone();
    cards.rename(|key| {
        let (stem, numbers) = key.split_at_checked(2).filter(|(stem, _)| ["PC", "CD"].contains(stem))?;
        let (row, column) = numbers.split_once('_').or(numbers.split_at_checked(3).filter(|_| numbers.len() == 6))?;
        let modern = format!("{stem}{}_{}", row.parse::<u8>().ok()?, column.parse::<u8>().ok()?);
        (!stated.has(&modern)).then_some(modern)
    });
}
