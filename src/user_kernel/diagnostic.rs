//! A compiler's messages, in every driver's form, placed in the user's own files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;

use super::source::Source;

static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    const SEVERITY: &str = "(?:fatal |catastrophic )?(?<severity>error|warning|note)";
    const PLACE: &str = r"(?<file>.+?):(?<line>\d+):(?<column>\d+)(?: <Spelling=.*?:\d+>)?";
    [
        // PoCL.
        format!("^{SEVERITY}: {PLACE}: (?<message>.*)"),
        // Clang's own, as in the drivers of Intel, Mesa, NVIDIA and Oclgrind.
        format!("^{PLACE}: {SEVERITY}: (?<message>.*)"),
        // AMD's older compiler.
        format!(r#"^"(?<file>.+?)", line (?<line>\d+): {SEVERITY}: (?<message>.*)"#),
    ]
    .map(|form| Regex::new(&form).expect("it is valid"))
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// Lines and columns count from 1, and are 0 where there is none.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub file: PathBuf,
    pub line: usize,
    pub column: usize,
    pub severity: Severity,
    pub message: String,
}

impl Diagnostic {
    pub fn error(file: &Path, line: usize, message: String) -> Self {
        Self { file: file.into(), line, column: 0, severity: Severity::Error, message }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.file.display().fmt(formatter)?;
        [self.line, self.column]
            .iter()
            .filter(|&&number| number > 0)
            .try_for_each(|number| write!(formatter, ":{number}"))?;
        formatter.write_str(": ")?;
        self.severity.serialize(&mut *formatter)?;
        write!(formatter, ": {}", self.message)
    }
}

pub(super) fn read_log(log: &str, source: &Source) -> (String, Vec<Diagnostic>) {
    let parse = |text: &str| {
        let found = FORMS.iter().find_map(|form| form.captures(text.trim()))?;
        // Drivers call the user's source anything at all, so it is their own headers that are told apart.
        if found["file"].ends_with(".h")
            || ["<built-in>", "<command line>", "<scratch space>"].contains(&&found["file"])
        {
            return None;
        }
        let (file, line) = source.place(found["line"].parse().ok()?)?;
        let severity = match &found["severity"] {
            "error" => Severity::Error,
            "warning" => Severity::Warning,
            _ => Severity::Note,
        };
        let column = found.name("column").map_or(Ok(0), |column| column.as_str().parse()).ok()?;
        Some(Diagnostic { file: file.into(), line, column, severity, message: found["message"].into() })
    };
    let (mut lines, mut diagnostics) = (Vec::new(), Vec::new());
    for line in log.lines() {
        let diagnostic = parse(line);
        lines.push(diagnostic.as_ref().map_or(line.into(), Diagnostic::to_string));
        diagnostics.extend(diagnostic.filter(|new| !diagnostics.iter().rev().take(64).any(|known| known == new)));
    }
    (lines.join("\n"), diagnostics)
}
