//! Which of a kernel's parameters is its source, and which its destination.

use super::annotations::{Meaning, about};
use super::signature::{Declared, Kind, Signature};
use super::{Annotations, Fix, Mistake, Number, Side, names, sizes};
use crate::picture::SampleType;

/// A parameter that holds the image.
#[derive(Clone, Debug, PartialEq)]
pub struct Pixels {
    pub name: String,
    pub sample_type: SampleType,
    /// An `int` or a `uint`, which no image has. Its `sample_type` is then `f32`, which is converted for the kernel.
    pub wide_integer: Option<Number>,
    /// It is an `image2d_t`, and not a pointer.
    pub is_image: bool,
}

impl Pixels {
    /// Whether the kernel sees whole numbers.
    pub fn is_integer(&self) -> bool {
        self.sample_type.is_integer() || self.wide_integer.is_some()
    }

    /// Whether the value, once it is rounded, is in the range of what the kernel sees.
    pub fn holds(&self, value: f64) -> bool {
        match self.wide_integer {
            Some(number) => number.holds(value.round()),
            None => !self.sample_type.clips(value),
        }
    }

    pub fn type_name(&self) -> String {
        match self.wide_integer {
            Some(Number::Uint) => "uint".into(),
            Some(_) => "int".into(),
            None => self.sample_type.to_string(),
        }
    }
}

/// The source and the destination. They are one parameter in a kernel that works in place.
pub fn find(signature: &Signature, annotations: &Annotations) -> Result<(Pixels, Pixels), Mistake> {
    let mut candidates: Vec<&Declared> = signature.declared.iter().collect();
    candidates.retain(|declared| matches!(declared.kind, Kind::Buffer { .. } | Kind::Image { .. }));
    candidates.retain(|declared| about(&annotations.tables, &declared.name).is_none());
    candidates.retain(|declared| annotations.meaning_of(&declared.name) != Some(Meaning::Scratch));
    candidates.retain(|declared| !sizes::is_behind_pointer(declared, annotations));

    let in_place = candidates.iter().find(|one| annotations.meaning_of(&one.name) == Some(Meaning::InPlace));
    let (source, destination) = match (in_place, &candidates[..]) {
        (Some(&both), _) if !matches!(both.kind, Kind::Buffer { .. }) => {
            return Err(Mistake::new(both.line, format!("{} is an image. Only a pointer can be in-place", both.name)));
        }
        (Some(&both), _) => (both, both),
        (None, []) => {
            let advice = "Add `global const float* src, global float* dst`";
            return Err(Mistake::new(signature.line, format!("{} takes no image. {advice}", signature.name)));
        }
        (None, [only]) => return Err(lone_buffer(signature, annotations, only)),
        (None, _) => choose_pair(&candidates, annotations)?,
    };
    if is_read_only(destination) {
        let advice = "Take away its `const`, or make an image `write_only`";
        let message = format!("{} would be the destination, but cannot be written. {advice}", destination.name);
        return Err(Mistake::new(destination.line, message));
    }
    if source.kind == (Kind::Image { is_read_only: false }) {
        let message = format!("{} would be the source, but cannot be read. Make it `read_only`", source.name);
        return Err(Mistake::new(source.line, message));
    }
    if let Some(extra) = candidates.iter().find(|one| one.name != source.name && one.name != destination.name) {
        return Err(extra_buffer(extra, source, destination));
    }
    Ok((pixels(signature, annotations, source)?, pixels(signature, annotations, destination)?))
}

fn is_read_only(declared: &Declared) -> bool {
    matches!(declared.kind, Kind::Buffer { is_read_only: true, .. } | Kind::Image { is_read_only: true })
}

/// How strongly a parameter claims a side. Annotations come first, then types, then names.
fn claim(declared: &Declared, side: Side, annotations: &Annotations) -> [i8; 4] {
    let vote = |found: Option<Side>| match found {
        Some(found) if found == side => 1,
        Some(_) => -1,
        None => 0,
    };
    let stated = match annotations.meaning_of(&declared.name) {
        Some(Meaning::Pixels(side)) => Some(side),
        _ => None,
    };
    let by_type = match declared.kind {
        _ if is_read_only(declared) => Some(Side::Source),
        Kind::Image { .. } => Some(Side::Destination),
        _ => None,
    };
    // A `constant` pointer beside a plain one called `input` is a table of weights.
    let by_name = vote(names::side(&declared.name));
    let is_image = matches!(declared.kind, Kind::Image { .. });
    [vote(stated), vote(by_type).min(0), by_name, vote(by_type) + i8::from(is_image)]
}

fn choose_pair<'a>(
    candidates: &[&'a Declared],
    annotations: &Annotations,
) -> Result<(&'a Declared, &'a Declared), Mistake> {
    // Where nothing tells, the destination is the first, and the source the next.
    let strongest = |side: Side, taken: Option<&Declared>| {
        let free = candidates.iter().rev().filter(|one| taken.is_none_or(|taken| taken.name != one.name));
        *free.max_by_key(|one| claim(one, side, annotations)).expect("there are two or more")
    };
    let stated_source =
        candidates.iter().copied().find(|one| annotations.meaning_of(&one.name) == Some(Meaning::Pixels(Side::Source)));
    let destination = strongest(Side::Destination, stated_source);
    let source = strongest(Side::Source, Some(destination));

    let is_told = |one: &Declared| is_read_only(one) || annotations.meaning_of(&one.name).is_some();
    let side = names::side(&source.name);
    if side.is_some() && side == names::side(&destination.name) && !is_told(source) && !is_told(destination) {
        let message = format!(
            "Both {0} and {1} could be the source. Make the source `const`, or name it, as in `// @bind {0} source`",
            destination.name, source.name
        );
        let fixes = [destination, source].map(|one| Fix::of(format!("@bind {} source", one.name)));
        return Err(Mistake { fixes: fixes.into(), ..Mistake::new(source.line, message) });
    }
    Ok((source, destination))
}

fn lone_buffer(signature: &Signature, annotations: &Annotations, only: &Declared) -> Mistake {
    let Declared { name, line, .. } = only;
    if let Err(mistake) = pixels(signature, annotations, only) {
        return mistake;
    }
    let lacking = format!("{name} is the only image that {} takes", signature.name);
    if is_read_only(only) {
        return Mistake::new(*line, format!("{lacking}. Add a destination, such as `global float* dst`"));
    }
    let advice = format!("{lacking}. Add a source, such as `global const float* src`");
    if matches!(only.kind, Kind::Image { .. }) {
        return Mistake::new(*line, advice);
    }
    let message = format!("{advice}, or if it changes {name} in place, add `// @bind {name} in-place`");
    Mistake { fixes: vec![Fix::of(format!("@bind {name} in-place"))], ..Mistake::new(*line, message) }
}

fn extra_buffer(extra: &Declared, source: &Declared, destination: &Declared) -> Mistake {
    let name = &extra.name;
    let advice = match extra.kind {
        Kind::Image { is_read_only: false } => "A step has one image to read, and one to write".into(),
        Kind::Buffer { is_read_only: false, .. } => format!(
            "If it holds constants, list them, as in `// @table {name} 1/4 1/2 1/4`. If it takes a second result that \
            you do not need, add `// @bind {name} scratch`"
        ),
        _ => format!("If it holds constants, list them, as in `// @table {name} 1/4 1/2 1/4`"),
    };
    let message = format!(
        "{name} has nothing to hold: {} is the source, and {} the destination. {advice}. If {name} is the source, \
        add `// @bind {name} source`",
        source.name, destination.name
    );
    Mistake::new(extra.line, message)
}

pub fn pixels(signature: &Signature, annotations: &Annotations, declared: &Declared) -> Result<Pixels, Mistake> {
    let Declared { name, kind, type_name, line } = declared;
    if let Kind::Buffer { element: wide_integer @ Some(Number::Int | Number::Uint), .. } = *kind {
        return Ok(Pixels { name: name.clone(), sample_type: SampleType::F32, wide_integer, is_image: false });
    }
    let sample_type = if let Kind::Buffer { element, .. } = kind {
        let advice = "Pixels are `float`, `uchar`, `ushort`, `short`, `uint` or `int`";
        let sample_type = element.and_then(|element| element.sample_type());
        sample_type.ok_or_else(|| Mistake::new(*line, format!("{name} is `{type_name}`. {advice}")))?
    } else if let Some(stated) = about(&annotations.images, name) {
        stated.value
    } else {
        let verb = if is_read_only(declared) { "read" } else { "write" };
        match signature.body.image_types(verb, name)[..] {
            [] => SampleType::F32,
            [only] => only,
            _ => {
                let advice = format!("State its type, as in `// @image {name} float`");
                return Err(Mistake::new(*line, format!("Functions of several types {verb} {name}. {advice}")));
            }
        }
    };
    Ok(Pixels { name: name.clone(), sample_type, wide_integer: None, is_image: matches!(kind, Kind::Image { .. }) })
}
