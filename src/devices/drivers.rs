//! Finds the installed drivers without loading any, so that each can have a process to itself.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

#[cfg(unix)]
const VENDORS_VARIABLE: &str = "OCL_ICD_VENDORS";
const LIBRARIES_VARIABLE: &str = "OCL_ICD_FILENAMES";

type Environment = HashMap<OsString, OsString>;

#[derive(Clone, Debug)]
pub struct Driver {
    /// Unique among the drivers: the name of its `.icd` file, or else of its library, without the extension.
    pub name: String,
    /// With none, the system's loader is left to find what it can.
    pub library: Option<String>,
}

impl Driver {
    /// Sets up a worker's command to load no other driver. The folder must last until it has listed its devices.
    #[cfg(unix)]
    pub fn hide_others_from(&self, command: &mut Command) -> io::Result<Option<TempDir>> {
        let Some(library) = &self.library else { return Ok(None) };
        // A folder with one file is the only form of the variable that every loader takes.
        let folder = tempfile::Builder::new().prefix("greyscope-").tempdir()?;
        std::fs::write(folder.path().join("driver.icd"), format!("{library}\n"))?;
        command.env(VENDORS_VARIABLE, folder.path().join("")).env_remove(LIBRARIES_VARIABLE);
        Ok(Some(folder))
    }

    /// Sets up a worker's command to load no other driver, which takes no folder here.
    #[cfg(windows)]
    pub fn hide_others_from(&self, command: &mut Command) -> io::Result<Option<TempDir>> {
        if let Some(library) = &self.library {
            command.env(crate::opencl::DRIVER_VARIABLE, library);
        }
        Ok(None)
    }
}

fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a OsString> {
    environment.get(OsStr::new(name)).filter(|value| !value.is_empty())
}

/// Each driver's library, and the file that it is named after.
#[cfg(unix)]
fn installed(environment: &Environment) -> Vec<(String, PathBuf)> {
    let vendors = variable(environment, VENDORS_VARIABLE).map_or(Path::new("/etc/OpenCL/vendors"), Path::new);
    let mut files: Vec<PathBuf> = match std::fs::read_dir(vendors) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![vendors.into()],
    };
    files.retain(|file| file.extension() == Some(OsStr::new("icd")));
    files.sort();
    files.into_iter().filter_map(|file| Some((std::fs::read_to_string(&file).ok()?, file))).collect()
}

/// Each driver's library, and the file that it is named after.
#[cfg(windows)]
fn installed(environment: &Environment) -> Vec<(String, PathBuf)> {
    // A loader that the user has named is left to find the drivers.
    if variable(environment, crate::opencl::LOADER_VARIABLE).is_some() {
        return Vec::new();
    }
    let libraries = crate::platform::registered_drivers();
    libraries.into_iter().map(|library| (library.display().to_string(), library)).collect()
}

pub fn find_drivers(environment: &Environment) -> Vec<Driver> {
    let mut found = installed(environment);
    // Some drivers are installed only by naming their library here. Others are named here as well as in a file.
    for library in variable(environment, LIBRARIES_VARIABLE).into_iter().flat_map(std::env::split_paths) {
        let stem = library.file_prefix().unwrap_or_default();
        let is_same = |known: &str| Path::new(known).file_prefix().is_some_and(|own| own.eq_ignore_ascii_case(stem));
        if !found.iter().any(|(known, _)| is_same(known)) {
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
