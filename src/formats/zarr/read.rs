//! Finds the images of a store: its own, those of a plate's wells, or a numbered series.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::OWN_ATTRIBUTE;
use super::level::Level;
use super::multiscales::{self, axes_of, items};
use super::store::{Store, within};
use crate::formats::atomic::folder_of;
use crate::formats::cause::{Caused, MOST_PAGES, too_many_pages};
use crate::formats::chunk_cache::Chunk;
use crate::formats::meaning::read_as_floats;
use crate::formats::raster::Fidelity;
use crate::formats::{Band, Contents, FileNotice, Reader};
use crate::picture::{Axis, Extent, Info, Region, Size};

/// Far above a plate of 1536 wells with many fields in each.
const MOST_GROUPS: usize = 100_000;
/// A series or a plate holds wells, which hold images.
const MOST_DEPTH: usize = 3;

struct Image {
    info: Info,
    /// The full resolution, and then the pyramid's.
    levels: Vec<Level>,
}

struct ZarrReader {
    images: Vec<Image>,
}

impl Reader for ZarrReader {
    fn reads_rows(&self, image: usize) -> bool {
        let Level { chunk, extent, .. } = self.images[image].levels[0];
        chunk.along(Axis::Y) < extent.along(Axis::Y)
    }

    fn chunk(&self, image: usize) -> Extent {
        self.images[image].levels[0].chunk
    }

    fn reduced_sizes(&self, image: usize) -> Vec<Size> {
        self.images[image].levels[1..].iter().map(|level| level.extent.page_size()).collect()
    }

    fn decode_ahead(&self, image: usize, region: Region) -> Caused<Vec<Chunk>> {
        self.images[image].levels[0].chunks_in(region)
    }

    fn read(&self, _: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let Image { info, levels } = &self.images[band.image];
        let level = &levels[band.level];
        let mut page = info.page_at(band.page);
        // A pyramid may have fewer slices too.
        page.z = page.z * level.extent.along(Axis::Z) / info.extent.along(Axis::Z);
        let raster = level.raster.with_height(band.rows.len());
        let fill = |bytes: &mut [u8]| level.read_rows(page, band.rows.clone(), bytes);
        let Some(marker) = info.metadata.missing_marker else { return raster.decode(target, fill) };
        let meaning = |value: f64| if value == marker.value { f64::NAN } else { value };
        Ok(raster.convert(&raster.stored(fill)?, target, info.sample_type, meaning))
    }
}

struct Search {
    store: Arc<Store>,
    images: Vec<Image>,
    notices: Vec<FileNotice>,
    group_count: usize,
    page_count: usize,
}

/// The path is that of the description at the store's top.
pub fn open(_: &File, path: Option<&Path>) -> Caused<Contents> {
    let store = Arc::new(Store::open(folder_of(path.ok_or("a store is a folder")?))?);
    let mut search = Search { store, images: Vec::new(), notices: Vec::new(), group_count: 0, page_count: 0 };
    search.add_group("", 0)?;
    let infos = search.images.iter().map(|image| image.info.clone()).collect();
    Ok(Contents::new(infos, search.notices, ZarrReader { images: search.images }))
}

impl Search {
    /// None if there is nothing at this path.
    fn attributes_at(&self, path: &str) -> Caused<Option<Value>> {
        match self.store.json(&format!("{path}zarr.json"))? {
            Some(described) => Ok(Some(described["attributes"].clone())),
            None => self.store.json(&format!("{path}.zattrs")),
        }
    }

    fn add_group(&mut self, group: &str, depth: usize) -> Caused<()> {
        self.group_count += 1;
        if self.group_count > MOST_GROUPS || depth > MOST_DEPTH {
            return Err(format!("it has more than {MOST_GROUPS} groups, or nests them too deeply").into());
        }
        let attributes = self.attributes_at(group)?;
        if attributes.is_none() && !group.is_empty() {
            return Err(format!("its group {group} is absent").into());
        }
        let attributes = attributes.unwrap_or_default();
        // Version 0.5 has its attributes under this key.
        let ome = attributes.get("ome").unwrap_or(&attributes);
        if ome.get("multiscales").is_some() {
            return self.add_image(group, ome, &attributes[OWN_ATTRIBUTE]);
        }
        let listed = items(&ome["plate"]["wells"]).iter().chain(items(&ome["well"]["images"]));
        let mut members: Vec<String> =
            listed.map(|member| member["path"].as_str().unwrap_or_default().into()).collect();
        if members.is_empty() && ome.get("bioformats2raw.layout").is_some() {
            members = self.series_in(group)?;
        }
        if members.is_empty() {
            return self.add_plain_array(group);
        }
        let first = self.images.len();
        for member in &members {
            self.add_group(&within(group, member)?, depth + 1)?;
        }
        if ome.get("plate").is_some() {
            for image in &mut self.images[first..] {
                image.info.metadata.note_unkept("the plate's layout, of which the images' names keep the wells");
            }
        }
        Ok(())
    }

    fn series_in(&self, group: &str) -> Caused<Vec<String>> {
        let attributes = self.attributes_at(&format!("{group}OME/"))?.unwrap_or_default();
        let listed = items(&attributes.get("ome").unwrap_or(&attributes)["series"]);
        if !listed.is_empty() {
            return Ok(listed.iter().map(|path| path.as_str().unwrap_or_default().into()).collect());
        }
        let mut numbers = Vec::new();
        while numbers.len() <= MOST_GROUPS && self.attributes_at(&format!("{group}{}/", numbers.len()))?.is_some() {
            numbers.push(numbers.len().to_string());
        }
        Ok(numbers)
    }

    fn add_image(&mut self, group: &str, ome: &Value, own: &Value) -> Caused<()> {
        let pyramid = &ome["multiscales"][0];
        if pyramid.get("coordinateSystems").is_some() {
            return Err("Greyscope reads OME-Zarr up to version 0.5, and this is later".into());
        }
        let described_axes = items(&pyramid["axes"]);
        let open_level = |dataset: &Value| {
            let path = within(group, dataset["path"].as_str().unwrap_or_default())?;
            let mut level = Level::open(&self.store, &path, |count| axes_of(described_axes, count))?;
            level.has_every_chunk = own["has_every_chunk"] == true;
            Caused::Ok(level)
        };
        let (full, reduced) = items(&pyramid["datasets"]).split_first().ok_or("its description lists no array")?;
        let full = open_level(full)?;
        // The pyramid only serves to show the image sooner, so a level that is of no use for that is no error.
        let is_alike = |level: &Level| {
            let has_same_pages =
                [Axis::T, Axis::C].iter().all(|&axis| level.extent.along(axis) == full.extent.along(axis));
            has_same_pages && level.raster.sample_type() == full.raster.sample_type()
        };
        let mut levels: Vec<Level> =
            reduced.iter().take(32).filter_map(|dataset| open_level(dataset).ok()).filter(is_alike).collect();

        let mut info = Info::new(full.extent, full.raster.sample_type());
        info.metadata.z_is_depth = full.extent.along(Axis::Z) > 1 && own["has_unnamed_axis"] != true;
        multiscales::read_spacing(pyramid, &axes_of(described_axes, described_axes.len().max(2))?, &mut info);
        multiscales::read_channels(&ome["omero"], own, &mut info);
        let metadata = &mut info.metadata;
        let is_in_well = group.matches('/').count() > 1;
        let name = pyramid["name"].as_str().filter(|name| !is_in_well && *name != "/");
        metadata.name = name.unwrap_or(group.trim_end_matches('/')).into();
        metadata.description = own["description"].as_str().unwrap_or_default().into();
        metadata.history = items(&own["history"]).iter().filter_map(|line| Some(line.as_str()?.into())).collect();
        if self.attributes_at(&format!("{group}labels/"))?.is_some() {
            metadata.note_unkept("the label images");
        }
        if let Some(marker) = own["missing"].as_f64() {
            read_as_floats(&mut info, marker);
            if info.metadata.missing_marker.is_none() {
                info.sample_type = full.raster.sample_type();
            }
        }
        levels.insert(0, full);
        self.add(Image { info, levels })
    }

    fn add_plain_array(&mut self, path: &str) -> Caused<()> {
        let described = self.store.json(&format!("{path}zarr.json"))?.unwrap_or_default();
        if described["node_type"] != "array" && self.store.file(&format!("{path}.zarray"))?.is_none() {
            return Err("it is a Zarr group that lists no image; name the folder of an image or an array in it".into());
        }
        let is_axis = |name: &Value| name.as_str().is_some_and(|name| ["t", "c", "z", "y", "x"].contains(&name));
        let names =
            Some(items(&described["dimension_names"])).filter(|names| names.iter().all(is_axis)).unwrap_or_default();
        let level = Level::open(&self.store, path, |count| axes_of(names, count))?;
        let mut info = Info::new(level.extent, level.raster.sample_type());
        info.metadata.z_is_depth = !names.is_empty() && level.extent.along(Axis::Z) > 1;
        if names.is_empty() && level.extent.page_count() > level.extent.along(Axis::Z) {
            let what = "the array's axes, which have no names".into();
            self.notices.push(FileNotice::NotUnderstood { what, outcome: "they are the last of T, C, Z, Y and X" });
        }
        self.add(Image { info, levels: vec![level] })
    }

    fn add(&mut self, image: Image) -> Caused<()> {
        self.page_count = self.page_count.saturating_add(image.info.extent.page_count());
        self.images.push(image);
        if self.page_count > MOST_PAGES { Err(too_many_pages()) } else { Ok(()) }
    }
}
