//! A kernel's files as one text. Drivers then need no include path, which crashes some, and no `#line`, which
//! some ignore.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Definition, Diagnostic, Mistake};

const MOST_BYTES: usize = 8 << 20;
const DEEPEST_INCLUDE: usize = 64;

static COMMENT_OR_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"//(?:\\\n|.)*|/\*(?s:.*?)(?:\*/|\z)|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])*'"#).expect("it is valid")
});

/// Lines count from 1.
#[derive(Debug, Default, PartialEq)]
pub struct Source {
    pub files: Vec<PathBuf>,
    lines: Vec<String>,
    /// For each line, its place in `files` and its number there.
    places: Vec<(usize, usize)>,
    /// The same lines without their comments.
    pub code: Vec<String>,
    /// Each line of the first file's comments, with its number.
    pub comments: Vec<(usize, String)>,
    bytes_read: usize,
    /// Those being read, and those that say `#pragma once`.
    open: Vec<PathBuf>,
    read_once: Vec<PathBuf>,
    conditions: usize,
}

impl Source {
    pub fn text(&self) -> String {
        self.lines.join("\n") + "\n"
    }

    /// Puts these macros before all else. Each comes with the line that states it, or 0.
    pub fn prepend(&mut self, definitions: &[(usize, Definition)]) {
        let mut lines = Vec::new();
        let mut places = Vec::new();
        for (line, Definition { name, value }) in definitions {
            lines.push(format!("#define {name} {value}"));
            places.push(line.checked_sub(1).map_or((0, 0), |index| self.places[index]));
        }
        self.code.splice(..0, lines.iter().map(|line| separate(line).0));
        self.lines.splice(..0, lines);
        self.places.splice(..0, places);
        for (line, _) in &mut self.comments {
            *line += definitions.len();
        }
    }

    /// The mistake in the user's own file and line. `path` is for one that has no line.
    pub(super) fn diagnostic(&self, path: &Path, Mistake { line, message, fixes }: Mistake) -> Diagnostic {
        // Past the end is the last line, which is where a missing brace is noticed.
        let Some(index) = line.min(self.lines.len()).checked_sub(1) else {
            return Diagnostic { fixes, ..Diagnostic::error(path, 0, message) };
        };
        let (file, number) = self.places[index];
        let source_line = self.lines[index].clone();
        Diagnostic { source_line, fixes, ..Diagnostic::error(&self.files[file], number, message) }
    }

    pub fn read_bytes(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        self.number_of(path);
        let room = MOST_BYTES.saturating_sub(self.bytes_read);
        let bytes = read_up_to(path, room + 1).map_err(|error| format!("Cannot read {}: {error}", path.display()))?;
        // An empty file counts too, or including it could go on without limit.
        self.bytes_read += bytes.len().max(256);
        if self.bytes_read > MOST_BYTES {
            return Err("The kernel and its includes are over 8 MiB, which is the limit".into());
        }
        Ok(bytes)
    }

    pub fn read(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let bytes = self.read_bytes(path).map_err(|message| Diagnostic::error(path, 0, message))?;
        self.add(path, &bytes)
    }

    fn number_of(&mut self, path: &Path) -> usize {
        self.files.iter().position(|known| known == path).unwrap_or_else(|| {
            self.files.push(path.into());
            self.files.len() - 1
        })
    }

    fn add(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
        let text =
            String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let file = self.number_of(path);
        let (code, comments) = separate(&text);
        self.open.push(path.canonicalize().unwrap_or(path.into()));
        for (number, ((line, code), comment)) in (1..).zip(text.lines().zip(code.lines()).zip(comments.lines())) {
            let mistake = |message: String| Diagnostic::error(path, number, message);
            if line.contains('\0') {
                let message = "This line has a NUL character. Delete it, or save the file as UTF-8 if it is UTF-16";
                return Err(mistake(message.into()));
            }
            let directive = code.trim_start().strip_prefix('#').map_or("", str::trim);
            let (word, rest) =
                directive.split_at(directive.find(|c: char| !c.is_alphabetic()).unwrap_or(directive.len()));
            let included = rest.trim().strip_prefix(['"', '<']).and_then(|name| name.strip_suffix(['"', '>']));
            let mut kept = None;
            match (word, included) {
                ("include", Some(name)) => match self.include(&path.with_file_name(name))? {
                    // Only the compiler knows whether a line under a condition counts.
                    Some(cause) if self.conditions > 0 => kept = Some(format!("#error {cause:?}")),
                    Some(cause) => return Err(mistake(cause)),
                    None => {}
                },
                ("pragma", _) if rest.trim() == "once" => self.read_once.extend(self.open.last().cloned()),
                ("line", _) => {}
                _ => {
                    self.conditions = (self.conditions + usize::from(word.starts_with("if")))
                        .saturating_sub((word == "endif").into());
                    kept = Some(line.into());
                }
            }
            // A comment that starts or ends on a dropped line must still do so.
            self.lines.push(kept.unwrap_or_else(|| comment.into()));
            self.code.push(code.into());
            self.places.push((file, number));
            if self.open.len() == 1 && !comment.trim().is_empty() {
                self.comments.push((self.lines.len(), comment.into()));
            }
        }
        self.open.pop();
        Ok(())
    }

    /// Returns why the file cannot be included, if it cannot.
    fn include(&mut self, path: &Path) -> Result<Option<String>, Diagnostic> {
        // A file that comes back to itself has guards, which would leave nothing of it.
        if path.canonicalize().is_ok_and(|real| self.open.contains(&real) || self.read_once.contains(&real)) {
            return Ok(None);
        } else if self.open.len() == DEEPEST_INCLUDE {
            return Ok(Some(format!("Includes go more than {DEEPEST_INCLUDE} deep, which is the limit")));
        }
        match self.read_bytes(path) {
            Ok(bytes) => self.add(path, &bytes).map(|()| None),
            Err(cause) if path.exists() => Ok(Some(cause)),
            Err(_) => Ok(Some(format!(
                "Cannot find the included file {}. Put it there, or give its path from this file's folder",
                path.display()
            ))),
        }
    }
}

fn read_up_to(path: &Path, most_bytes: usize) -> io::Result<Vec<u8>> {
    // Opening a pipe could wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text with spaces for its comments, and with spaces for all else.
fn separate(text: &str) -> (String, String) {
    let blank = |part: &str| part.replace(|character| character != '\n', " ");
    let mut code = String::new();
    let mut comments = String::new();
    let mut done = 0;
    for comment in COMMENT_OR_LITERAL.find_iter(text).filter(|found| found.as_str().starts_with('/')) {
        let before = &text[done..comment.start()];
        code.extend([before, &blank(comment.as_str())]);
        comments.extend([&blank(before), comment.as_str()]);
        done = comment.end();
    }
    (code + &text[done..], comments + &blank(&text[done..]))
}
