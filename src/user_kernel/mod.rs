//! A user's own kernel, as read from its files: its program, what it needs, and how it is called.

mod annotations;
mod diagnostic;
mod signature;
mod source;
mod spirv;

use std::path::{Path, PathBuf};

pub use annotations::{Annotations, Slider};
pub use diagnostic::{Diagnostic, Severity};
pub use signature::KernelParameter;

use crate::devices::{Language, Needs};
use crate::error::file_name;
use crate::opencl::Program;
use signature::Signature;
use source::Source;

/// What "New kernel" starts from.
pub const TEMPLATE: &str = include_str!("../../assets/kernels/template.cl");

/// What is wrong, on which line of a `Source`.
type Mistake = (usize, String);

#[derive(Debug, PartialEq)]
pub struct UserKernel {
    pub path: PathBuf,
    source: Source,
    /// Or the mistake that no driver need be asked about.
    pub interface: Result<Interface, Diagnostic>,
}

#[derive(Debug, PartialEq)]
pub struct Interface {
    pub name: String,
    pub annotations: Annotations,
    pub parameters: Vec<KernelParameter>,
    pub program: Program,
    pub needs: Needs,
    line: usize,
}

impl UserKernel {
    pub fn is_kernel_file(path: &Path) -> bool {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("cl")) || is_module(path)
    }

    /// Reads the file and all that it includes. Nothing is built or run.
    pub fn load(path: &Path) -> Self {
        let mut source = Source::default();
        let interface = match is_module(path) {
            true => read_module(path, &mut source),
            false => source.read(path).and_then(|()| interface(path, &source, None)),
        };
        Self { path: path.into(), source, interface }
    }

    pub fn name(&self) -> String {
        file_name(&self.path)
    }

    /// Those that it was read from, and those that it includes but are not there.
    pub fn files(&self) -> &[PathBuf] {
        &self.source.files
    }

    /// A mistake in how the kernel is called, placed at its signature.
    pub fn at_signature(&self, interface: &Interface, message: String) -> Diagnostic {
        placed(&self.path, &self.source, (interface.line, message))
    }

    /// A driver's log with the user's own files and lines in it, and the diagnostics that it holds.
    pub fn read_log(&self, log: &str) -> (String, Vec<Diagnostic>) {
        diagnostic::read_log(log, &self.source)
    }
}

fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("spv"))
}

fn placed(path: &Path, source: &Source, (line, message): Mistake) -> Diagnostic {
    let (file, line) = source.place(line).unwrap_or((path, 0));
    Diagnostic::error(file, line, message)
}

/// A module has no comments, so its annotations are those of the `.cl` file of its name, if there is one.
fn read_module(path: &Path, source: &mut Source) -> Result<Interface, Diagnostic> {
    let (bytes, beside) = (source.read_bytes(path), path.with_extension("cl"));
    let module = bytes.and_then(spirv::Module::parse).map_err(|message| Diagnostic::error(path, 0, message))?;
    if beside.exists() {
        source.read(&beside)?;
    }
    interface(path, source, Some(module))
}

fn interface(path: &Path, source: &Source, module: Option<spirv::Module>) -> Result<Interface, Diagnostic> {
    let read = || -> Result<Interface, Mistake> {
        let annotations = Annotations::read(&source.comments)?;
        let in_source = Signature::all_in(&source.code);
        let signatures = module.as_ref().map_or(in_source.clone(), |module| module.signatures(&in_source));
        let signature = Signature::choose(signatures, annotations.kernel.as_ref())?;
        let (language, options) = match &module {
            Some(module) => (Language::SpirV(module.version), String::new()),
            None => (Language::C(annotations.version), format!("-cl-std=CL{}", annotations.version)),
        };
        let (source, module) =
            module.map_or_else(|| (source.text(), Vec::new()), |module| (String::new(), module.bytes));
        Ok(Interface {
            parameters: signature.parameters(&annotations.sliders)?,
            needs: Needs {
                name: file_name(path),
                language,
                features: annotations.features.clone(),
                has_reference: false,
            },
            program: Program { source, options, module },
            name: signature.name,
            line: signature.line,
            annotations,
        })
    };
    read().map_err(|mistake| placed(path, source, mistake))
}
