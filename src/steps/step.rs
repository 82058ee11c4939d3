use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use super::kernel::KERNEL;
use super::{Declaration, Parameter, STEPS, Value};
use crate::error::{Error, Result};
use crate::user_kernel::UserKernel;

/// A step with a value for each of its parameters. As text, `name` or `name:key=value,key=value`.
#[derive(Clone)]
pub struct Step {
    pub declaration: &'static Declaration,
    values: Vec<Value>,
    /// For a user's kernel: its files as they were read. Without that, which takes the user's word, it does not run.
    pub kernel: Option<Arc<UserKernel>>,
    /// And the values given to its own parameters.
    pub settings: BTreeMap<String, f64>,
}

impl Step {
    pub fn with_defaults(declaration: &'static Declaration) -> Self {
        let values = declaration.parameters.iter().map(|parameter| parameter.default.clone()).collect();
        Self { declaration, values, kernel: None, settings: BTreeMap::new() }
    }

    pub fn of_kernel(file: &Path) -> Self {
        Self { values: vec![Value::Text(file.display().to_string().into())], ..Self::with_defaults(&KERNEL) }
    }

    /// The same step, with the path of each file that it names changed.
    pub fn with_files(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        let mut changed = self.clone();
        for (parameter, value) in changed.values_mut() {
            if let Some(file) = self.file(parameter.name) {
                *value = Value::Text(change(file).display().to_string().into());
            }
        }
        changed
    }

    /// The file that a parameter names, unless it is empty, a number or one of its words.
    pub(super) fn file(&self, key: &str) -> Option<&Path> {
        self.declaration.parameters.iter().find(|parameter| parameter.name == key && parameter.names_file)?;
        let text = self.text(key);
        (!text.is_empty() && text.trim().parse::<f64>().is_err() && self.word(key).is_none()).then(|| Path::new(text))
    }

    /// The word that a parameter has in place of a file.
    pub(super) fn word(&self, key: &str) -> Option<&'static str> {
        let parameter = self.declaration.parameters.iter().find(|parameter| parameter.name == key)?;
        parameter.words.iter().copied().find(|word| word.eq_ignore_ascii_case(self.text(key).trim()))
    }

    pub fn is_kernel(&self) -> bool {
        self.name() == KERNEL.name
    }

    pub fn kernel_file(&self) -> Option<&Path> {
        self.is_kernel().then(|| Path::new(self.text("file"))).filter(|file| *file != Path::new(""))
    }

    /// Reads the user's kernel, if this step is one, and so allows it to run.
    pub fn load_kernel(&mut self) {
        self.kernel = self.kernel_file().map(|file| Arc::new(UserKernel::load(file)));
    }

    pub fn named(name: &str) -> Result<Self> {
        let declaration = STEPS.iter().find(|step| step.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<&str> = STEPS.iter().map(|step| step.name).collect();
            Error::Usage(format!("There is no step called {name:?}; the steps are {}.", names.join(", ")))
        })?;
        Ok(Self::with_defaults(declaration))
    }

    pub fn name(&self) -> &'static str {
        self.declaration.name
    }

    pub fn set(&mut self, key: &str, text: &str) -> Result<()> {
        let name = self.name();
        let parameters = self.declaration.parameters;
        if self.is_kernel() && !key.eq_ignore_ascii_case("file") {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            let number =
                number.ok_or_else(|| Error::Usage(format!("The kernel's {key} must be a number, not {text:?}.")))?;
            self.settings.insert(key.into(), number);
            return Ok(());
        }
        let Some((parameter, value)) =
            self.values_mut().find(|(parameter, _)| parameter.name.eq_ignore_ascii_case(key))
        else {
            let keys: Vec<&str> = parameters.iter().map(|parameter| parameter.name).collect();
            let keys = if keys.is_empty() { "none".into() } else { keys.join(", ") };
            return Err(Error::Usage(format!("{name} has no parameter {key:?}; it takes {keys}.")));
        };
        *value = parameter
            .parse(text)
            .ok_or_else(|| Error::Usage(format!("{name}'s {key} must be {}, not {text:?}.", parameter.accepts())))?;
        Ok(())
    }

    pub fn values(&self) -> impl Iterator<Item = (&'static Parameter, &Value)> {
        self.declaration.parameters.iter().zip(&self.values)
    }

    /// The parameters that its text states.
    pub fn given(&self) -> impl Iterator<Item = (&'static Parameter, &Value)> {
        self.values().filter(|(parameter, value)| !(parameter.is_optional && **value == parameter.default))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = (&'static Parameter, &mut Value)> {
        self.declaration.parameters.iter().zip(&mut self.values)
    }

    /// Returns a number that the step has worked out for a parameter, if a user could have given it.
    pub(super) fn allow(&self, key: &str, number: f64) -> Result<f64> {
        match self.clone().set(key, &number.to_string()) {
            Ok(()) => Ok(number),
            Err(_) => Err(Error::Failed(format!(
                "{}'s {key}=auto comes to {}, which is out of its range; check the image's pixel size and spacing.",
                self.name(),
                number as f32
            ))),
        }
    }

    pub(super) fn is_auto(&self, key: &str) -> bool {
        self.value(key) == Some(&Value::Auto)
    }

    fn value(&self, key: &str) -> Option<&Value> {
        self.values().find(|(parameter, _)| parameter.name == key).map(|(_, value)| value)
    }

    pub(super) fn number_unless_auto(&self, key: &str) -> Option<f64> {
        if let Some(Value::Number(number)) = self.value(key) { Some(*number) } else { None }
    }

    pub(super) fn number(&self, key: &str) -> f64 {
        self.number_unless_auto(key).expect("declared as a number")
    }

    pub(super) fn choice(&self, key: &str) -> &'static str {
        if let Some(Value::Choice(word)) = self.value(key) { word } else { panic!("{key} is not declared as a choice") }
    }

    pub(super) fn count(&self, key: &str) -> usize {
        self.number(key) as usize
    }

    pub(super) fn text(&self, key: &str) -> &str {
        if let Some(Value::Text(text)) = self.value(key) { text } else { panic!("{key} is not declared as text") }
    }

    pub(super) fn switch(&self, key: &str) -> bool {
        self.value(key) == Some(&Value::Switch(true))
    }
}

impl FromStr for Step {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, settings) = text.split_once(':').unwrap_or((text, ""));
        let mut step = Self::named(name.trim())?;
        let mut keys: Vec<String> = Vec::new();
        // A file's name may have commas in it.
        let pieces: Vec<&str> = settings.split(',').collect();
        let names_file = step.declaration.parameters.iter().any(|parameter| parameter.names_file);
        let settings = pieces.chunk_by(|_, next| names_file && !next.contains('=') && !next.is_empty());
        let settings: Vec<String> = settings.map(|pieces| pieces.join(",")).collect();
        for setting in settings.iter().map(|setting| setting.trim()).filter(|setting| !setting.is_empty()) {
            let Some((key, value)) = setting.split_once('=') else {
                let advice = "write key=value, with a point for decimals";
                return Err(Error::Usage(format!("Cannot read {setting:?} in the step {text:?}: {advice}.")));
            };
            let key = if step.is_kernel() { key.trim().into() } else { key.trim().to_lowercase() };
            if keys.contains(&key) {
                return Err(Error::Usage(format!("The step {text:?} sets {key} twice.")));
            }
            step.set(&key, value.trim())?;
            keys.push(key);
        }
        Ok(step)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())?;
        let mut separator = ':';
        for (parameter, value) in self.given() {
            write!(formatter, "{separator}{}={value}", parameter.name)?;
            separator = ',';
        }
        for (key, value) in &self.settings {
            write!(formatter, ",{key}={value}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), &self.values, &self.settings, &self.kernel)
            == (other.name(), &other.values, &other.settings, &other.kernel)
    }
}
