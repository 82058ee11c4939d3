//! A user's own kernel, as read from its files: its program, what it needs, and how it is called.

mod annotations;
mod binding;
mod body;
mod buffers;
mod definition;
mod diagnostic;
mod expression;
mod interface;
mod names;
mod number;
mod preprocessor;
mod signature;
mod sizes;
mod source;
mod spirv;

use std::path::{Path, PathBuf};

pub use annotations::{Annotations, Slider, scaled};
pub use binding::{Grid, LocalBytes, Pass, Passed, Role};
pub use buffers::Pixels;
pub use definition::Definition;
pub use diagnostic::{Diagnostic, Fix, Severity};
pub use interface::{Interface, KernelParameter};
pub use names::{Measure, Side};
pub use number::Number;

use crate::devices::{Language, Needs};
use crate::error::file_name;
use crate::opencl::Program;
use signature::Signature;
use source::Source;

/// What "New kernel" starts from.
pub const TEMPLATE: &str = include_str!("../../assets/kernels/template.cl");

/// What is wrong, on which line of a `Source`.
#[derive(Clone, Debug)]
struct Mistake {
    line: usize,
    message: String,
    fixes: Vec<Fix>,
}

impl Mistake {
    fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), fixes: Vec::new() }
    }
}

#[derive(Debug, PartialEq)]
pub struct UserKernel {
    pub path: PathBuf,
    source: Source,
    /// The macros that were set from outside its files.
    pub definitions: Vec<Definition>,
    /// What a compiler is given. It is an error only if the files cannot be read.
    pub compilable: Result<Compilable, Diagnostic>,
    /// Every kernel in the file.
    pub functions: Vec<Function>,
    /// How the file runs as a step, or why it cannot.
    pub interface: Result<Interface, Diagnostic>,
}

#[derive(Debug, PartialEq)]
pub struct Compilable {
    pub program: Program,
    pub needs: Needs,
}

/// One of a file's kernels.
#[derive(Debug, PartialEq)]
pub struct Function {
    pub name: String,
    /// Why it cannot run as a step, if it cannot.
    pub obstacle: Option<Diagnostic>,
}

impl UserKernel {
    pub fn is_kernel_file(path: &Path) -> bool {
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("cl")) || is_module(path)
    }

    /// Reads the file and all that it includes. Nothing is built or run.
    pub fn load(path: &Path) -> Self {
        Self::load_with(path, &[])
    }

    /// These definitions take the place of any `@define` of the same names.
    pub fn load_with(path: &Path, definitions: &[Definition]) -> Self {
        let mut source = Source::default();
        match read_files(path, &mut source) {
            Ok(module) => Self::understand(path, source, module, definitions),
            Err(unreadable) => Self {
                path: path.into(),
                source,
                definitions: definitions.into(),
                compilable: Err(unreadable.clone()),
                functions: Vec::new(),
                interface: Err(unreadable),
            },
        }
    }

    fn understand(path: &Path, mut source: Source, module: Option<spirv::Module>, given: &[Definition]) -> Self {
        // Macros become lines of the source and never build options, where a stray word crashes some drivers.
        let mut definitions = Annotations::read(&source.comments).0.definitions;
        definitions.retain(|(_, own)| given.iter().all(|other| other.name != own.name));
        definitions.extend(given.iter().map(|definition| (0, definition.clone())));
        source.prepend(&definitions);

        let (mut annotations, annotation_mistake) = Annotations::read(&source.comments);
        let code = preprocessor::run(&source.code);
        for local in &mut annotations.locals {
            local.value = code.expand(&local.value);
        }
        let mut signatures = Signature::all_in(&code);
        if let Some(module) = &module {
            signatures = module.signatures(&signatures);
        }

        let compilable = Compilable::new(path, &source, &annotations, module);
        let mut functions = Vec::new();
        for signature in &signatures {
            let obstacle = Pass::bind(signature, &annotations).err().map(|mistake| source.diagnostic(path, mistake));
            functions.push(Function { name: signature.name.clone(), obstacle });
        }
        let interface = match annotation_mistake {
            Some(mistake) => Err(mistake),
            None => Interface::new(&signatures, annotations, compilable.needs.clone()),
        };
        let interface = interface.map_err(|mistake| source.diagnostic(path, mistake));
        Self { path: path.into(), source, definitions: given.into(), compilable: Ok(compilable), functions, interface }
    }

    pub fn name(&self) -> String {
        file_name(&self.path)
    }

    /// Those that it was read from, and those that it includes but are not there.
    pub fn files(&self) -> &[PathBuf] {
        &self.source.files
    }

    /// The file whose comments hold the annotations.
    pub fn annotated_file(&self) -> PathBuf {
        if is_module(&self.path) { self.path.with_extension("cl") } else { self.path.clone() }
    }

    /// A mistake in how the kernel is called, placed at its signature.
    pub fn at_signature(&self, pass: &Pass, message: String) -> Diagnostic {
        self.source.diagnostic(&self.path, Mistake::new(pass.line, message))
    }

    /// A driver's log with the user's own files and lines in it, and the diagnostics that it holds.
    pub fn read_log(&self, log: &str) -> (String, Vec<Diagnostic>) {
        diagnostic::read_log(log, &self.path, &self.source)
    }
}

impl Compilable {
    fn new(path: &Path, source: &Source, annotations: &Annotations, module: Option<spirv::Module>) -> Self {
        let (language, program) = match module {
            Some(module) => (
                Language::SpirV(module.version),
                Program { source: String::new(), options: String::new(), module: module.bytes },
            ),
            None => {
                let options = format!("-cl-std=CL{}", annotations.version);
                (Language::C(annotations.version), Program { source: source.text(), options, module: Vec::new() })
            }
        };
        let features = annotations.features.clone();
        Self { program, needs: Needs { name: file_name(path), language, features, has_reference: false } }
    }
}

fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("spv"))
}

/// A module has no comments, so its annotations are those of the `.cl` file of its name, if there is one.
fn read_files(path: &Path, source: &mut Source) -> Result<Option<spirv::Module>, Diagnostic> {
    if !is_module(path) {
        source.read(path)?;
        return Ok(None);
    }
    let module = source.read_bytes(path).and_then(spirv::Module::parse);
    let module = module.map_err(|message| Diagnostic::error(path, 0, message))?;
    let beside = path.with_extension("cl");
    if beside.exists() {
        source.read(&beside)?;
    }
    Ok(Some(module))
}
