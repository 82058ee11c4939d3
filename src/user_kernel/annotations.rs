//! What a kernel's comments declare.

use super::preprocessor::split_words;
use super::{Definition, Measure, Mistake, Number, Side};
use crate::opencl::Version;
use crate::picture::{SampleType, Size};

const FORMS: [(&str, &str); 15] = [
    ("scale", "the output's size over the input's, from 0.01 to 64, as in `@scale 2`"),
    ("grid", "input, output, linear or transposed, as in `@grid input`"),
    ("group", "a work-group's width and height, as in `@group 16 16`"),
    ("requires", "an OpenCL C version from 1.1 on, then extensions or features, as in `@requires 3.0 cl_khr_fp64`"),
    ("param", "a name, then its default, least and most, as in `@param gain 1.0 0.0 4.0`"),
    ("radius", "how many pixels away the kernel reads, as in `@radius 1`"),
    ("pad", "how many pixels the source has beyond each edge, as in `@pad 1`"),
    ("kernel", "the name of a kernel, as in `@kernel brighten`"),
    ("passes", "the names of kernels, as in `@passes across down`"),
    ("define", "a macro's name and its value, as in `@define TILE 16`"),
    ("local", "a parameter's name and its bytes, as in `@local tile 1024`"),
    ("table", "a parameter's name and its values, as in `@table weights 1/4 1/2 1/4`"),
    ("image", "a parameter's name, then float, uchar, ushort or short, as in `@image dst uchar`"),
    ("fill", "the value of the pixels that the kernel does not write, as in `@fill 0`"),
    (
        "bind",
        "a parameter's name, then source, destination, in-place, scratch, src_width, src_height, dst_width, \
        dst_height, count or linear, as in `@bind A source`",
    ),
];
/// Each of these is about a name, so a file may have one for each name.
const ABOUT_A_NAME: [&str; 5] = ["param", "define", "local", "image", "bind"];
const REPEATABLE: [&str; 2] = ["requires", "table"];
/// In a block of documentation, one of these that does not have its form is some other tool's tag.
const ALSO_IN_PROSE: [&str; 7] = ["image", "group", "table", "define", "local", "fill", "bind"];
const DOXYGEN_TAGS: [&str; 12] =
    ["author", "brief", "copyright", "date", "details", "file", "license", "note", "return", "see", "todo", "version"];

#[derive(Clone, Debug, PartialEq)]
pub struct Slider {
    pub default: f64,
    pub least: f64,
    pub most: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Table {
    /// The values of each of its lines.
    pub rows: Vec<Vec<f64>>,
}

/// What an annotation says of one parameter.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct About<T> {
    pub name: String,
    pub line: usize,
    pub value: T,
}

pub(super) fn about<'a, T>(list: &'a [About<T>], name: &str) -> Option<&'a About<T>> {
    list.iter().find(|entry| entry.name == name)
}

/// What `@bind` says that a parameter is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Pixels(Side),
    InPlace,
    Scratch,
    Size(Measure, Option<Side>),
    LinearSampler,
}

/// How work-items are laid over the pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// The first dimension runs along a row.
    Plain,
    Transposed,
    Linear,
}

#[derive(Debug, PartialEq)]
pub struct Annotations {
    pub scale: f64,
    pub radius: Option<usize>,
    /// The source of each pass has so many pixels more on each side, which repeat the edge.
    pub pad: usize,
    pub group: Option<[usize; 2]>,
    pub fill: Option<f64>,
    pub(super) grid_is_input: bool,
    /// With none, the kernel's statements tell.
    pub(super) shape: Option<Shape>,
    pub(super) version: Version,
    pub(super) features: Vec<String>,
    /// The kernels to run in turn, and the line that names them.
    pub(super) passes: Option<(usize, Vec<String>)>,
    /// Each with its line.
    pub(super) definitions: Vec<(usize, Definition)>,
    pub(super) sliders: Vec<About<Slider>>,
    /// The words of an expression.
    pub(super) locals: Vec<About<Vec<String>>>,
    pub(super) tables: Vec<About<Table>>,
    pub(super) images: Vec<About<SampleType>>,
    pub(super) meanings: Vec<About<Meaning>>,
}

impl Annotations {
    fn absent() -> Self {
        Self {
            scale: 1.0,
            radius: None,
            pad: 0,
            group: None,
            fill: None,
            grid_is_input: false,
            shape: None,
            version: Version(1, 2),
            features: Vec::new(),
            passes: None,
            definitions: Vec::new(),
            sliders: Vec::new(),
            locals: Vec::new(),
            tables: Vec::new(),
            images: Vec::new(),
            meanings: Vec::new(),
        }
    }

    /// The sound annotations, with which the source can still be built, and the first mistake among the others.
    pub(super) fn read(comments: &[(usize, String)]) -> (Self, Option<Mistake>) {
        let mut annotations = Self::absent();
        let mut seen = Vec::new();
        let mut first_mistake = None;
        for (line, comment) in comments {
            if let Err(message) = annotations.read_comment(comment, *line, &mut seen) {
                first_mistake.get_or_insert(Mistake::new(*line, message));
            }
        }
        (annotations, first_mistake)
    }

    fn read_comment(&mut self, comment: &str, line: usize, seen: &mut Vec<String>) -> Result<(), String> {
        let text = comment.trim().trim_end_matches("*/");
        let Some(annotation) = text.trim_start_matches(['/', '*', '!', ' ', '\t']).strip_prefix('@') else {
            return Ok(());
        };
        let mut words = annotation.split_whitespace();
        let key = words.next().unwrap_or_default();
        let words: Vec<&str> = words.collect();
        // Doxygen's comments have their own `@param`, `@image`, and many more.
        let is_plain = text.starts_with("//") && !text.starts_with("///") && !text.starts_with("//!");
        let Some((_, form)) = FORMS.into_iter().find(|(name, _)| *name == key) else {
            if is_plain && !DOXYGEN_TAGS.contains(&key) {
                let names = FORMS.map(|(name, _)| name).join(", @");
                return Err(format!("There is no annotation @{key}. Use one of @{names}"));
            }
            return Ok(());
        };
        let is_prose = words.get(1).is_none_or(|word| word.parse::<f64>().is_err());
        if key == "param" && is_prose && !is_plain {
            return Ok(());
        }
        let subject = match words.first() {
            Some(name) if ABOUT_A_NAME.contains(&key) => format!("@{key} {name}"),
            _ if key == "kernel" || key == "passes" => "@kernel or @passes".into(),
            _ => format!("@{key}"),
        };
        if seen.contains(&subject) && !REPEATABLE.contains(&key) {
            return Err(format!("This repeats an earlier {subject}. Delete one of them"));
        }
        match self.set(key, &words, line) {
            Some(()) => seen.push(subject),
            None if !is_plain && ALSO_IN_PROSE.contains(&key) => {}
            None => return Err(format!("@{key} takes {form}")),
        }
        Ok(())
    }

    /// Words after the values are a remark.
    fn set(&mut self, key: &str, words: &[&str], line: usize) -> Option<()> {
        let (&first, rest) = words.split_first()?;
        let name = first.to_owned();
        match key {
            "scale" => self.scale = number(first).filter(|scale| (0.01..=64.0).contains(scale))?,
            "grid" => self.set_grid(words)?,
            "group" => self.group = Some(group(words)?),
            "radius" => self.radius = Some(first.parse::<u16>().ok()?.into()),
            "pad" => self.pad = first.parse::<u16>().ok()?.into(),
            "fill" => self.fill = Some(number(first)?),
            "kernel" => self.passes = Some((line, vec![name])),
            "passes" => {
                self.passes = Some((line, words.iter().map(|word| word.trim_end_matches(',').into()).collect()))
            }
            "define" => {
                let value = if rest.is_empty() { "1".into() } else { rest.join(" ") };
                self.definitions.push((line, Definition::new(first, &value)?));
            }
            "param" => self.sliders.push(About { name, line, value: slider(rest)? }),
            "local" if rest.is_empty() => return None,
            "local" => self.locals.push(About { name, line, value: split_words(&rest.join(" ")) }),
            "table" => self.extend_table(name, line, rest)?,
            "image" => self.images.push(About { name, line, value: Number::spelt(rest.get(..1)?)?.sample_type()? }),
            "bind" => self.meanings.push(About { name, line, value: meaning(rest.first()?)? }),
            _ => self.set_requirements(words)?,
        }
        Some(())
    }

    fn set_grid(&mut self, words: &[&str]) -> Option<()> {
        for (index, word) in words.iter().enumerate() {
            match *word {
                "input" | "output" if index == 0 || self.shape.is_some() => self.grid_is_input = *word == "input",
                "linear" => self.shape = Some(Shape::Linear),
                "transposed" => self.shape = Some(Shape::Transposed),
                _ if index == 0 => return None,
                _ => break,
            }
        }
        Some(())
    }

    /// A table may take a line for each of its rows. It has no remark, so that a mistyped value cannot cut it short.
    fn extend_table(&mut self, name: String, line: usize, words: &[&str]) -> Option<()> {
        let mut values = Vec::new();
        for word in words {
            let word = word.trim_end_matches(',');
            let (above, below) = word.split_once('/').unwrap_or((word, "1"));
            values.push(number(above)? / number(below)?);
        }
        match self.tables.iter_mut().find(|table| table.name == name) {
            _ if values.is_empty() => return None,
            Some(table) => table.value.rows.push(values),
            None => self.tables.push(About { name, line, value: Table { rows: vec![values] } }),
        }
        Some(())
    }

    fn set_requirements(&mut self, mut words: &[&str]) -> Option<()> {
        let is_feature = |word: &str| word.contains('_');
        if !is_feature(words[0]) {
            let is_whole = |version: &Version| version.to_string() == words[0] && *version >= Version(1, 1);
            self.version = Version::after("", words[0]).filter(is_whole)?;
            words = &words[1..];
        }
        for word in words.iter().take_while(|word| is_feature(word)) {
            self.features.push(word.trim_end_matches(',').into());
        }
        Some(())
    }

    /// The size of the result, for a source of this size.
    pub fn scaled(&self, source: Size) -> Size {
        scaled(source, self.scale)
    }

    /// The size of the source that a pass is given, for an image of this size.
    pub fn padded(&self, image: Size) -> Size {
        Size::new(image.width + 2 * self.pad, image.height + 2 * self.pad)
    }

    pub fn unpadded(&self, source: Size) -> Size {
        Size::new(source.width - 2 * self.pad, source.height - 2 * self.pad)
    }

    /// The parameters that annotations other than `@param` name, each with the annotation's line.
    pub(super) fn named_parameters(&self) -> Vec<(&String, usize)> {
        let mut named = Vec::new();
        named.extend(self.locals.iter().map(|entry| (&entry.name, entry.line)));
        named.extend(self.tables.iter().map(|entry| (&entry.name, entry.line)));
        named.extend(self.images.iter().map(|entry| (&entry.name, entry.line)));
        named.extend(self.meanings.iter().map(|entry| (&entry.name, entry.line)));
        named
    }

    pub(super) fn meaning_of(&self, name: &str) -> Option<Meaning> {
        about(&self.meanings, name).map(|entry| entry.value)
    }
}

pub fn scaled(size: Size, scale: f64) -> Size {
    let side = |length: usize| ((length as f64 * scale).round() as usize).max(1);
    Size::new(side(size.width), side(size.height))
}

fn number(word: &str) -> Option<f64> {
    word.trim_end_matches('f').parse().ok().filter(|number: &f64| number.abs() <= f32::MAX.into())
}

fn slider(words: &[&str]) -> Option<Slider> {
    let [default, least, most, ..] = words else { return None };
    let slider = Slider { default: number(default)?, least: number(least)?, most: number(most)? };
    (slider.least..=slider.most).contains(&slider.default).then_some(slider)
}

fn group(words: &[&str]) -> Option<[usize; 2]> {
    let side = |word: &str| word.parse::<u16>().ok().filter(|side| *side > 0).map(usize::from);
    let height = match words.get(1..)? {
        ["x", height, ..] => side(height)?,
        [height, ..] if number(height).is_some() => side(height)?,
        _ => 1,
    };
    Some([side(words[0])?, height])
}

fn meaning(word: &str) -> Option<Meaning> {
    Some(match word {
        "source" => Meaning::Pixels(Side::Source),
        "destination" => Meaning::Pixels(Side::Destination),
        "in-place" => Meaning::InPlace,
        "scratch" => Meaning::Scratch,
        "linear" => Meaning::LinearSampler,
        "count" => Meaning::Size(Measure::Count, None),
        _ => {
            let (measure, side) = super::names::size(word)?;
            Meaning::Size(measure, side)
        }
    })
}
