//! Finds the installed drivers without loading any, so that each can have a process to itself.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

pub const VENDORS_VARIABLE: &str = "OCL_ICD_VENDORS";
pub const LIBRARIES_VARIABLE: &str = "OCL_ICD_FILENAMES";

#[derive(Clone, Debug)]
pub struct Driver {
    /// Unique among the drivers: the `.icd` file's name without its extension.
    pub name: String,
    /// What its `.icd` file says. With none, the loader is left to find what it can.
    pub library: Option<String>,
}

pub fn find_drivers(environment: &HashMap<OsString, OsString>) -> Vec<Driver> {
    let variable = |name: &str| environment.get(OsStr::new(name)).filter(|value| !value.is_empty());
    let vendors = variable(VENDORS_VARIABLE).map_or(Path::new("/etc/OpenCL/vendors"), Path::new);
    let mut files: Vec<PathBuf> = match fs::read_dir(vendors) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![vendors.into()],
    };
    files.retain(|file| file.extension() == Some(OsStr::new("icd")));
    files.sort();
    let mut found: Vec<(String, PathBuf)> =
        files.into_iter().filter_map(|file| Some((fs::read_to_string(&file).ok()?, file))).collect();
    // Some drivers are installed only by naming their library here. Others are named here as well as in a file.
    for library in variable(LIBRARIES_VARIABLE).into_iter().flat_map(std::env::split_paths) {
        if found.iter().all(|(known, _)| Path::new(known).file_prefix() != library.file_prefix()) {
            found.push((library.display().to_string(), library));
        }
    }

    let mut drivers: Vec<Driver> = Vec::new();
    for (library, path) in found {
        let mut name = path.file_prefix().unwrap_or_default().display().to_string();
        while drivers.iter().any(|driver| driver.name == name) {
            name.push('+');
        }
        let library = Some(library.trim().to_owned());
        if drivers.iter().all(|driver| driver.library != library) {
            drivers.push(Driver { name, library });
        }
    }
    if drivers.is_empty() {
        drivers.push(Driver { name: "opencl".into(), library: None });
    }
    drivers
}
