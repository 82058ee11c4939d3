//! A list of steps, and its form as a TOML file.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::{Step, Value};
use crate::devices::Needs;
use crate::error::{Error, Result};

const VERSION: i64 = 1;
const MOST_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    step: Vec<Spanned<BTreeMap<String, Spanned<toml::Value>>>>,
}

/// Where in the text, and what.
type Mistake = (Range<usize>, String);

impl Recipe {
    pub fn load(path: &Path) -> Result<Self> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(MOST_FILE_BYTES + 1).read_to_string(&mut text))
            .map_err(|error| Error::Failed(format!("Cannot read the recipe {}: {error}.", path.display())))?;
        if text.len() as u64 > MOST_FILE_BYTES {
            return Err(Error::Usage(format!("{} is over 1 MiB, the limit for a recipe.", path.display())));
        }
        let recipe = Self::from_toml(&text, &path.display().to_string())?;
        let folder = path.with_file_name("");
        Ok(recipe.with_files(|file| folder.join(file)))
    }

    /// The text of a file at `path`, which names other files by their way from there.
    pub fn to_file_text(&self, path: &Path) -> String {
        let folder = path.with_file_name("").join(".").canonicalize().ok();
        let from_folder = |file: &Path| {
            let own_folder = file.with_file_name("").join(".").canonicalize().ok()?;
            pathdiff::diff_paths(own_folder.join(file.file_name()?), folder.as_ref()?)
        };
        self.with_files(|file| from_folder(file).unwrap_or(file.into())).to_toml()
    }

    /// For an image's history, which should not tell of the user's folders.
    pub fn without_folders(&self) -> Self {
        self.with_files(|file| file.file_name().unwrap_or_default().into())
    }

    pub fn with_files(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        Self { steps: self.steps.iter().map(|step| step.with_files(&change)).collect() }
    }

    pub fn has_kernel(&self) -> bool {
        self.steps.iter().any(Step::is_kernel)
    }

    /// What a device must offer for each step. It is an error if a user's kernel is not ready to run.
    pub fn needs(&self) -> Result<Vec<Needs>> {
        let of_step = |step: &Step| match step.is_kernel() {
            true => step.kernel_arguments().and(step.sound_kernel()).map(|(_, interface)| interface.needs.clone()),
            false => Ok(Needs::built_in(step.name())),
        };
        self.steps.iter().map(of_step).collect()
    }

    pub fn from_toml(text: &str, file_name: &str) -> Result<Self> {
        Self::parse(text).map_err(|(span, message)| {
            let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            Error::Usage(format!("{file_name}, line {line}: {}.", message.trim().trim_end_matches('.')))
        })
    }

    fn parse(text: &str) -> std::result::Result<Self, Mistake> {
        let mistake = |error: toml::de::Error| (error.span().unwrap_or_default(), error.message().to_owned());
        // The version is read first: a newer recipe may be laid out differently.
        match toml::from_str::<Header>(text).map_err(mistake)?.version {
            None => return Err((0..0, format!("A recipe starts with `version = {VERSION}`"))),
            Some(version) if *version.get_ref() != VERSION => {
                let advice = if *version.get_ref() > VERSION { "; a newer Greyscope is needed" } else { "" };
                let message =
                    format!("This recipe has version {version}, and Greyscope reads version {VERSION}{advice}");
                return Err((version.span(), message));
            }
            Some(_) => {}
        }
        let text_of = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let mut steps = Vec::new();
        for table in toml::from_str::<Body>(text).map_err(mistake)?.step {
            let name = table.get_ref().get("name").ok_or((table.span(), "This step has no `name`".into()))?;
            let mut step = Step::named(&text_of(name.get_ref())).map_err(|error| (name.span(), error.to_string()))?;
            for (key, value) in table.get_ref().iter().filter(|(key, _)| *key != "name") {
                step.set(key, &text_of(value.get_ref())).map_err(|error| (value.span(), error.to_string()))?;
            }
            steps.push(step);
        }
        Ok(Self { steps })
    }

    pub fn to_toml(&self) -> String {
        let mut text = format!("version = {VERSION}\n");
        for step in &self.steps {
            write!(text, "\n[[step]]\nname = \"{}\"\n", step.name()).expect("a string takes any text");
            let settings = step.settings.iter().map(|(key, &number)| (&**key, Value::Number(number)));
            for (key, value) in step.given().map(|(parameter, value)| (parameter.name, value.clone())).chain(settings) {
                let value = match value {
                    Value::Number(number) if number.abs() >= 1e15 => format!("{number:e}"),
                    Value::Number(_) | Value::Switch(_) => value.to_string(),
                    _ => toml::Value::from(value.to_string()).to_string(),
                };
                writeln!(text, "{key} = {value}").expect("a string takes any text");
            }
        }
        text
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.steps.iter().map(Step::to_string).collect::<Vec<_>>().join(" | "))
    }
}
