//! What a kernel's comments declare.

use super::Mistake;
use crate::opencl::Version;

const FORMS: [(&str, &str); 6] = [
    ("scale", "the output's size over the input's, from 0.01 to 64, as in `@scale 2`"),
    ("grid", "input or output, as in `@grid input`"),
    ("requires", "an OpenCL C version from 1.1 on, then extensions or features, as in `@requires 3.0 cl_khr_fp64`"),
    ("param", "a name, then its default, least and most, as in `@param gain 1.0 0.0 4.0`"),
    ("radius", "how many pixels away the kernel reads, as in `@radius 1`"),
    ("kernel", "the name of a kernel, as in `@kernel brighten`"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Slider {
    pub name: String,
    pub default: f64,
    pub least: f64,
    pub most: f64,
    pub(super) line: usize,
}

#[derive(Debug, PartialEq)]
pub struct Annotations {
    pub scale: f64,
    pub grid_is_input: bool,
    pub radius: Option<usize>,
    pub(super) version: Version,
    pub(super) features: Vec<String>,
    pub(super) sliders: Vec<Slider>,
    /// With its line.
    pub(super) kernel: Option<(usize, String)>,
}

impl Annotations {
    pub(super) fn read(comments: &[(usize, String)]) -> Result<Self, Mistake> {
        let (grid_is_input, radius, features, sliders, kernel) = Default::default();
        let mut read = Self { scale: 1.0, version: Version(1, 2), grid_is_input, radius, features, sliders, kernel };
        let mut seen = Vec::new();
        for (line, comment) in comments {
            let text = comment.trim().trim_end_matches("*/");
            let Some(annotation) = text.trim_start_matches(['/', '*', '!', ' ', '\t']).strip_prefix('@') else {
                continue;
            };
            let mut words = annotation.split_whitespace();
            let (key, words) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
            // Doxygen's comments have their own `@param`, and many more.
            let is_plain = text.starts_with("//") && !text.starts_with("///") && !text.starts_with("//!");
            let Some((key, form)) = FORMS.into_iter().find(|(name, _)| *name == key) else {
                if is_plain && !["author", "brief", "date", "file", "note", "return", "see", "todo"].contains(&key) {
                    let names = FORMS.map(|(name, _)| name).join(", @");
                    return Err((*line, format!("There is no annotation @{key}. Use one of @{names}")));
                }
                continue;
            };
            if key == "param" && !is_plain && words.get(1).is_none_or(|word| word.parse::<f64>().is_err()) {
                continue;
            }
            let subject = if key == "param" { words.first().copied() } else { None };
            if key != "requires" && seen.contains(&(key, subject)) {
                return Err((*line, format!("This repeats an earlier @{key}. Delete one of them")));
            }
            seen.push((key, subject));
            read.set(key, &words, *line).ok_or_else(|| (*line, format!("@{key} takes {form}")))?;
        }
        Ok(read)
    }

    /// Words after the values are a remark.
    fn set(&mut self, key: &str, words: &[&str], line: usize) -> Option<()> {
        let first = *words.first()?;
        let number = |index: usize| {
            words.get(index)?.trim_end_matches('f').parse().ok().filter(|number: &f64| number.abs() <= f32::MAX.into())
        };
        match key {
            "scale" => self.scale = number(0).filter(|scale| (0.01..=64.0).contains(scale))?,
            "grid" => self.grid_is_input = ["input", "output"].iter().position(|word| *word == first)? == 0,
            "radius" => self.radius = Some(first.parse::<u16>().ok()?.into()),
            "kernel" => self.kernel = Some((line, first.into())),
            "param" => {
                let (default, least, most) = (number(1)?, number(2)?, number(3)?);
                (least..=most).contains(&default).then_some(())?;
                self.sliders.push(Slider { name: first.into(), default, least, most, line });
            }
            _ => {
                let is_feature = |word: &&&str| word.contains('_');
                let has_version = !is_feature(&&first);
                if has_version {
                    let is_whole = |version: &Version| version.to_string() == first && *version >= Version(1, 1);
                    self.version = Version::after("", first).filter(is_whole)?;
                }
                let features = words[has_version.into()..].iter().take_while(is_feature);
                self.features.extend(features.map(|word| word.trim_end_matches(',').to_owned()));
            }
        }
        Some(())
    }
}
