//! The files among which an OME-TIFF's planes are shared out.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use roxmltree::{Document, Node};
use tiff::tags::Tag;

use super::layout::{Layout, Layouts};
use super::ome;
use super::tags::TiffFile;
use crate::formats::cause::Caused;
use crate::formats::file_cursor::read_whole;
use crate::formats::image_file::{OtherFile, open_ordinary_file};

/// The directories of one file of the set.
pub struct Member {
    /// None for the file that was opened.
    pub file: Option<Arc<OtherFile>>,
    pub layouts: Layouts,
}

pub struct FileSet<'a> {
    path: Option<&'a Path>,
    /// What the description calls the file that was opened.
    own_names: Vec<String>,
    own: Arc<Member>,
    /// By name. A file that cannot be read has none.
    others: HashMap<String, Option<Arc<Member>>>,
}

impl<'a> FileSet<'a> {
    pub fn new(document: &Document, uuid: Option<&str>, path: Option<&'a Path>, layouts: Layouts) -> Self {
        let own_names = own_names(document, uuid, path);
        Self { path, own_names, own: Arc::new(Member { file: None, layouts }), others: HashMap::new() }
    }

    pub fn own(&self) -> Arc<Member> {
        self.own.clone()
    }

    /// The file that holds the planes of a `TiffData` element.
    pub fn holder_of(&mut self, data: Node) -> Option<Arc<Member>> {
        let name = data.children().find_map(file_name).filter(|name| !self.own_names.iter().any(|own| own == name));
        let Some(name) = name else { return Some(self.own()) };
        let open = || open_member(&beside(self.path?, name)?).ok().map(Arc::new);
        self.others.entry(name.into()).or_insert_with(open).clone()
    }

    /// The first in order of name.
    pub fn absent_file(&self) -> Option<&String> {
        self.others.iter().filter(|(_, member)| member.is_none()).map(|(name, _)| name).min()
    }
}

fn file_name<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    node.attribute("FileName").filter(|_| node.has_tag_name("UUID"))
}

/// A file that was renamed is still known by its UUID, or by being the only one.
fn own_names(document: &Document, uuid: Option<&str>, path: Option<&Path>) -> Vec<String> {
    let references: Vec<(&str, Option<&str>)> =
        document.descendants().filter_map(|node| Some((file_name(node)?, node.text().map(str::trim)))).collect();
    let is_alone = references.iter().all(|(name, _)| *name == references[0].0);
    let actual_name = path.and_then(Path::file_name);
    let is_listed = references.iter().any(|(name, _)| actual_name == Some(OsStr::new(name)));
    let is_own = |name: &str, own_uuid: Option<&str>| match is_listed {
        true => actual_name == Some(OsStr::new(name)),
        false => is_alone || uuid.is_some() && own_uuid == uuid,
    };
    let mut names: Vec<String> =
        references.iter().filter(|(name, id)| is_own(name, *id)).map(|(name, _)| name.to_string()).collect();
    names.dedup();
    names
}

/// A description may name only files in its own folder.
fn beside(path: &Path, name: &str) -> Option<PathBuf> {
    Some(path.with_file_name(name)).filter(|_| Path::new(name).file_name() == Some(OsStr::new(name)))
}

fn open_member(path: &Path) -> Caused<Member> {
    let file = open_ordinary_file(path)?;
    let layouts = Layout::read_all(TiffFile::open(&file)?, true)?;
    Ok(Member { file: Some(Arc::new(OtherFile::new(path, &file)?)), layouts })
}

fn description_in(path: &Path) -> Caused<String> {
    let file = open_ordinary_file(path)?;
    if path.extension().is_some_and(|extension| extension == "ome" || extension == "xml") {
        return Ok(String::from_utf8(read_whole(&file)?)?);
    }
    let tiff = TiffFile::open(&file)?;
    let descriptions = tiff.tags_at(tiff.first_directory)?.texts(Tag::ImageDescription)?;
    Ok(descriptions.into_iter().find(|text| ome::parse(text).is_some()).unwrap_or_default())
}

/// Some files of a set only name the one that describes them all. This is that name.
pub fn describing_file<'a>(document: &'a Document) -> Option<&'a str> {
    document.descendants().find(|node| node.has_tag_name("BinaryOnly"))?.attribute("MetadataFile")
}

pub fn description_beside(path: Option<&Path>, name: &str) -> Option<String> {
    description_in(&beside(path?, name)?).ok()
}
