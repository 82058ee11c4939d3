//! What each of a kernel's parameters is given. It is decided here, so that a mistake reads the same on every driver.

use std::fmt;

use super::annotations::{About, Meaning, Shape, Table, about};
use super::expression::evaluate;
use super::signature::{Declared, Kind, Signature};
use super::{Annotations, Measure, Mistake, Number, Pixels, Side, buffers, names, sizes};
use crate::picture::{SampleType, Size};

/// One kernel, ready to be called.
#[derive(Clone, Debug, PartialEq)]
pub struct Pass {
    pub name: String,
    pub source: Pixels,
    pub destination: Pixels,
    pub grid: Grid,
    /// Each parameter's name and role, in order.
    pub parameters: Vec<(String, Role)>,
    /// Whether it declares local memory in its own body.
    pub has_local_array: bool,
    /// A step may give these sizes values of its own.
    pub(super) settable_sizes: Vec<String>,
    pub(super) line: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Pixels(Side),
    /// With no side, it is of the side that the grid covers.
    Size(Measure, Option<Side>, Number, Passed),
    /// A width and a height, as an `int2`.
    SizePair(Option<Side>),
    Sampler {
        is_linear: bool,
    },
    Local(LocalBytes),
    Table(Vec<u8>),
    /// A table as an `image2d_t`, with its size and type.
    TableImage(Vec<u8>, Size, SampleType),
    /// Room for as many numbers as the destination has pixels. What is written there is dropped.
    Scratch(Number),
    /// The user sets it.
    Own(Number),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passed {
    ByValue,
    BehindPointer,
}

/// One work-item for each pixel of a side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub over: Side,
    pub(super) shape: Shape,
}

/// The words of an expression, which may use the work-group's size and the kernel's own parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalBytes(Vec<String>);

impl LocalBytes {
    pub fn evaluate(&self, group: [usize; 2], value_of: &dyn Fn(&str) -> Option<f64>) -> Option<usize> {
        let value_of = |name: &str| match name {
            "group_width" => Some(group[0] as i64),
            "group_height" => Some(group[1] as i64),
            _ => value_of(name).map(|value| value.ceil() as i64),
        };
        let (bytes, _) = evaluate(&self.0, &value_of)?;
        usize::try_from(bytes).ok().filter(|bytes| *bytes > 0)
    }

    pub fn follows_the_group(&self) -> bool {
        self.0.iter().any(|word| word == "group_width" || word == "group_height")
    }
}

impl Grid {
    pub fn is_linear(self) -> bool {
        self.shape == Shape::Linear
    }

    /// How many work-items there are in each dimension, over an image of this size.
    pub fn items(self, size: Size) -> [usize; 2] {
        match self.shape {
            Shape::Plain => [size.width, size.height],
            Shape::Transposed => [size.height, size.width],
            Shape::Linear => [size.area(), 1],
        }
    }
}

impl Pass {
    pub(super) fn bind(signature: &Signature, annotations: &Annotations) -> Result<Self, Mistake> {
        if let Some(Declared { name, type_name, line, .. }) =
            signature.declared.iter().find(|declared| declared.kind == Kind::Other)
        {
            let advice = "A step gives a kernel global pointers, 2D images, samplers, local memory and single numbers";
            return Err(Mistake::new(*line, format!("{name} is `{type_name}`. {advice}")));
        }
        let (source, destination) = buffers::find(signature, annotations)?;
        let is_standard = sizes::is_standard(signature, annotations, &destination);
        let shape = match annotations.shape {
            Some(stated) => stated,
            None if is_standard => Shape::Plain,
            None if signature.body.is_one_dimensional() => Shape::Linear,
            None if signature.body.is_transposed() => Shape::Transposed,
            None => Shape::Plain,
        };
        let grid = Grid { over: if annotations.grid_is_input { Side::Source } else { Side::Destination }, shape };

        let mut parameters = Vec::new();
        let mut settable_sizes = Vec::new();
        let sizes = sizes::find(signature, annotations, grid, is_standard);
        for (index, (declared, size)) in signature.declared.iter().zip(sizes).enumerate() {
            let role = match (declared.kind, size) {
                _ if declared.name == destination.name => Role::Pixels(Side::Destination),
                _ if declared.name == source.name => Role::Pixels(Side::Source),
                (Kind::Scalar(number), Some((measure, side))) => Role::Size(measure, side, number, Passed::ByValue),
                (Kind::Buffer { element: Some(number), .. }, Some((measure, side)))
                    if sizes::is_behind_pointer(declared, annotations) =>
                {
                    Role::Size(measure, side, number, Passed::BehindPointer)
                }
                _ => other_role(declared, signature, annotations)?,
            };
            check_meaning(declared, &role, annotations)?;
            if is_standard && size.is_some() && index >= sizes::STANDARD_LENGTH {
                settable_sizes.push(declared.name.clone());
            }
            parameters.push((declared.name.clone(), role));
        }
        let name = signature.name.clone();
        Ok(Self {
            name,
            source,
            destination,
            grid,
            parameters,
            has_local_array: signature.body.declares_local_memory(),
            settable_sizes,
            line: signature.line,
        })
    }

    pub fn is_in_place(&self) -> bool {
        self.source.name == self.destination.name
    }

    pub fn takes_images(&self) -> bool {
        let has_table_image = self.parameters.iter().any(|(_, role)| matches!(role, Role::TableImage(..)));
        self.source.is_image || self.destination.is_image || has_table_image
    }

    pub fn local_arguments(&self) -> impl Iterator<Item = &LocalBytes> {
        self.parameters.iter().filter_map(|(_, role)| if let Role::Local(bytes) = role { Some(bytes) } else { None })
    }

    /// What its scratch buffers take together, for each pixel of the destination.
    pub fn scratch_bytes_per_pixel(&self) -> usize {
        let bytes = |role: &Role| if let Role::Scratch(number) = role { number.bytes() } else { 0 };
        self.parameters.iter().map(|(_, role)| bytes(role)).sum()
    }
}

/// The call, with what each parameter is given.
impl fmt::Display for Pass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let whose = |side: &Option<Side>| {
            if side.unwrap_or(self.grid.over) == Side::Source { "source's" } else { "destination's" }
        };
        let mut arguments = Vec::new();
        for (name, role) in &self.parameters {
            let given = match role {
                Role::Pixels(_) if self.is_in_place() => format!("the {} image, in place", self.source.type_name()),
                Role::Pixels(Side::Source) => format!("the {} source", self.source.type_name()),
                Role::Pixels(Side::Destination) => format!("the {} destination", self.destination.type_name()),
                Role::Size(Measure::Width, side, ..) => format!("the {} width", whose(side)),
                Role::Size(Measure::Height, side, ..) => format!("the {} height", whose(side)),
                Role::Size(Measure::Count, side, ..) => format!("the {} number of pixels", whose(side)),
                Role::SizePair(side) => format!("the {} width and height", whose(side)),
                Role::Sampler { .. } => "a sampler".into(),
                Role::Local(_) => "local memory".into(),
                Role::Table(_) | Role::TableImage(..) => "its table".into(),
                Role::Scratch(_) => "scratch memory".into(),
                Role::Own(_) => "your value".into(),
            };
            arguments.push(format!("{name}: {given}"));
        }
        let grid = match self.grid.shape {
            Shape::Plain => "",
            Shape::Transposed => " on a transposed grid",
            Shape::Linear => " on a linear grid",
        };
        write!(formatter, "{}({}){grid}", self.name, arguments.join(", "))
    }
}

fn other_role(declared: &Declared, signature: &Signature, annotations: &Annotations) -> Result<Role, Mistake> {
    let Declared { name, kind, type_name, line } = declared;
    match *kind {
        Kind::Sampler => Ok(Role::Sampler { is_linear: annotations.meaning_of(name) == Some(Meaning::LinearSampler) }),
        Kind::Pair if names::is_size_pair(name) => Ok(Role::SizePair(names::side(name))),
        Kind::Local => local_role(declared, signature, annotations),
        Kind::Scalar(_) if name.eq_ignore_ascii_case("file") => {
            Err(Mistake::new(*line, "`file` is the step's own parameter. Rename this one"))
        }
        Kind::Scalar(number) => Ok(Role::Own(number)),
        Kind::Buffer { element: Some(element), .. } if annotations.meaning_of(name) == Some(Meaning::Scratch) => {
            Ok(Role::Scratch(element))
        }
        Kind::Buffer { element: Some(element), .. } => {
            let table = about(&annotations.tables, name).expect("any other buffer is refused");
            Ok(Role::Table(table_bytes(declared, table, element)?))
        }
        Kind::Image { is_read_only: true } if let Some(table) = about(&annotations.tables, name) => {
            let rows = &table.value.rows;
            let size = Size::new(rows[0].len(), rows.len());
            if rows.iter().any(|row| row.len() != size.width) {
                let advice = "Give each of its rows a @table line, with as many values as the others";
                return Err(Mistake::new(table.line, format!("{name} is an image. {advice}")));
            }
            let sample_type = buffers::pixels(signature, annotations, declared)?.sample_type;
            Ok(Role::TableImage(table_bytes(declared, table, Number::of_samples(sample_type))?, size, sample_type))
        }
        Kind::Image { .. } => Err(Mistake::new(
            *line,
            format!("{name} is an image, but is not the source, the destination or a read-only table"),
        )),
        _ => Err(Mistake::new(*line, format!("{name} is `{type_name}`. Make it single numbers, such as `float`"))),
    }
}

fn table_bytes(declared: &Declared, table: &About<Table>, element: Number) -> Result<Vec<u8>, Mistake> {
    let Declared { name, type_name, .. } = declared;
    let mut bytes = Vec::new();
    for &value in table.value.rows.iter().flatten() {
        if !element.holds(value) {
            return Err(Mistake::new(table.line, format!("{name} is `{type_name}`, which cannot hold {value}")));
        }
        bytes.extend(element.bytes_of(value));
    }
    Ok(bytes)
}

fn local_role(declared: &Declared, signature: &Signature, annotations: &Annotations) -> Result<Role, Mistake> {
    let name = &declared.name;
    let Some(local) = about(&annotations.locals, name) else {
        let advice = format!("Give its bytes, as in `// @local {name} 4 * group_width * group_height`");
        return Err(Mistake::new(declared.line, format!("{name} is local memory of no stated size. {advice}")));
    };
    let bytes = LocalBytes(local.value.clone());
    let is_own = |word: &str| {
        let is_size = names::size(word).is_some() && about(&annotations.sliders, word).is_none();
        !is_size && signature.declared.iter().any(|one| one.name == word && matches!(one.kind, Kind::Scalar(_)))
    };
    // Any values serve to find a name that is not known.
    if bytes.evaluate([16, 16], &|word| is_own(word).then_some(16.0)).is_none() {
        let message = "@local takes a number of bytes above 0. It may be worked out from macros, the kernel's own \
            parameters, group_width and group_height";
        return Err(Mistake::new(local.line, message));
    }
    Ok(Role::Local(bytes))
}

/// An annotation that does not suit its parameter is never passed over in silence.
fn check_meaning(declared: &Declared, role: &Role, annotations: &Annotations) -> Result<(), Mistake> {
    let Declared { name, type_name, .. } = declared;
    let unsuited = |line: usize| Err(Mistake::new(line, format!("This does not suit {name}, which is `{type_name}`")));
    if let Some(stated) = about(&annotations.meanings, name) {
        match (stated.value, role) {
            (Meaning::Pixels(side), Role::Pixels(given)) if side == *given => {}
            (Meaning::InPlace, Role::Pixels(_))
            | (Meaning::Scratch, Role::Scratch(_))
            | (Meaning::Size(..), Role::Size(..))
            | (Meaning::LinearSampler, Role::Sampler { .. }) => {}
            _ => return unsuited(stated.line),
        }
    }
    let lines_and_fits = [
        (about(&annotations.locals, name).map(|entry| entry.line), matches!(role, Role::Local(_))),
        (
            about(&annotations.tables, name).map(|entry| entry.line),
            matches!(role, Role::Table(_) | Role::TableImage(..)),
        ),
        (about(&annotations.sliders, name).map(|entry| entry.line), matches!(role, Role::Own(_))),
        (about(&annotations.images, name).map(|entry| entry.line), matches!(declared.kind, Kind::Image { .. })),
    ];
    for (line, fits) in lines_and_fits {
        if let (Some(line), false) = (line, fits) {
            return unsuited(line);
        }
    }
    Ok(())
}
