//! A compiler's messages, in every driver's form, placed in the user's own files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;

use super::Mistake;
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
    /// The line as the compiler saw it, or nothing.
    pub source_line: String,
    /// Any one of them would mend it.
    pub fixes: Vec<Fix>,
}

/// Annotations to add to a file, such as `@scale 2`.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub annotations: Vec<String>,
}

impl Fix {
    pub(super) fn of(annotation: String) -> Self {
        Self { annotations: vec![annotation] }
    }

    /// The file's text with the annotations, each in the place of an earlier one that it contradicts.
    pub fn applied_to(&self, text: &str) -> String {
        let mut lines: Vec<String> = text.split('\n').map(String::from).collect();
        for annotation in self.annotations.iter().rev() {
            // All but its last word say what it is about.
            let subject = annotation.rsplit_once(' ').map_or(annotation.as_str(), |(subject, _)| subject);
            let is_earlier = |line: &String| {
                let comment = line.trim_start().strip_prefix("//").unwrap_or_default();
                comment.trim_start().starts_with(&format!("{subject} "))
            };
            match lines.iter().position(is_earlier) {
                Some(index) => lines[index] = format!("// {annotation}"),
                None => lines.insert(0, format!("// {annotation}")),
            }
        }
        lines.join("\n")
    }
}

impl Diagnostic {
    pub fn error(file: &Path, line: usize, message: String) -> Self {
        let severity = Severity::Error;
        Self { file: file.into(), line, column: 0, severity, message, source_line: String::new(), fixes: Vec::new() }
    }

    /// Such as `blur.cl:3:10`.
    pub fn place(&self) -> String {
        let mut place = self.file.display().to_string();
        for number in [self.line, self.column].into_iter().take_while(|number| *number > 0) {
            place += &format!(":{number}");
        }
        place
    }

    /// The message, and under it the source line with a caret at the column.
    pub fn with_source(&self) -> String {
        const LONGEST_LINE: usize = 400;
        let Self { line, column, source_line, .. } = self;
        if source_line.trim().is_empty() || source_line.len() > LONGEST_LINE {
            return self.to_string();
        }
        let mut text = format!("{self}\n{line:5} | {}", source_line.trim_end());
        if let Some(bytes_before) = column.checked_sub(1) {
            // Tabs stay tabs, so that the caret lines up however wide they are shown.
            let before = &source_line[..source_line.floor_char_boundary(bytes_before)];
            text += &format!("\n      | {}^", before.replace(|character| character != '\t', " "));
        }
        text
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: ", self.place())?;
        self.severity.serialize(&mut *formatter)?;
        write!(formatter, ": {}", self.message)
    }
}

/// Each diagnostic stands in the new log once, in one form for all drivers.
pub(super) fn read_log(log: &str, path: &Path, source: &Source) -> (String, Vec<Diagnostic>) {
    /// A repeat is never far from its first, and a log can have very many lines.
    const REPEAT_DISTANCE: usize = 64;
    let mut kept = Vec::new();
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    let lines: Vec<&str> = log.lines().collect();
    let mut rest = &lines[..];
    while let [line, after @ ..] = rest {
        rest = after;
        let Some(diagnostic) = parse(line, path, source) else {
            kept.push(line.to_string());
            continue;
        };
        // Some drivers quote the source themselves.
        if let [_, marks, after_quote @ ..] = rest
            && marks.contains('^')
            && marks.chars().all(|mark| " \t~^|".contains(mark))
        {
            rest = after_quote;
        }
        if !diagnostics.iter().rev().take(REPEAT_DISTANCE).any(|known| *known == diagnostic) {
            kept.push(diagnostic.with_source());
            diagnostics.push(diagnostic);
        }
    }
    (kept.join("\n"), diagnostics)
}

fn parse(text: &str, path: &Path, source: &Source) -> Option<Diagnostic> {
    let found = FORMS.iter().find_map(|form| form.captures(text.trim()))?;
    // Drivers call the user's source anything at all, so it is their own headers that are told apart.
    let file = &found["file"];
    if file.ends_with(".h") || ["<built-in>", "<command line>", "<scratch space>"].contains(&file) {
        return None;
    }
    let severity = match &found["severity"] {
        "error" => Severity::Error,
        "warning" => Severity::Warning,
        _ => Severity::Note,
    };
    let column = found.name("column").map_or(Ok(0), |column| column.as_str().parse()).ok()?;
    let placed = source.diagnostic(path, Mistake::new(found["line"].parse().ok()?, &found["message"]));
    Some(Diagnostic { column, severity, ..placed })
}
