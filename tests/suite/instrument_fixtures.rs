//! Small ND2, CZI and LIF files, made byte by byte.

use std::io::Write;

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn member(kind: u8, name: &str, value: &[u8]) -> Vec<u8> {
    [&[kind, name.len() as u8 + 1], &utf16(name)[..], &[0, 0], value].concat()
}

fn count(name: &str, value: u32) -> Vec<u8> {
    member(3, name, &value.to_le_bytes())
}

fn real(name: &str, value: f64) -> Vec<u8> {
    member(6, name, &value.to_le_bytes())
}

fn text(name: &str, value: &str) -> Vec<u8> {
    member(8, name, &utf16(&format!("{value}\0")))
}

fn level(name: &str, members: &[Vec<u8>]) -> Vec<u8> {
    let body = members.concat();
    let length = member(11, name, &[]).len() + 12 + body.len();
    let sizes = [&(members.len() as u32).to_le_bytes()[..], &(length as u64).to_le_bytes()].concat();
    member(11, name, &[sizes, body, vec![0; 8 * members.len()]].concat())
}

/// Three frames of two positions of two slices, with 3 x 2 pixels of two channels in padded rows.
/// A sample is 100 times the index of its frame in the file, plus 10 times its channel, plus the index of its pixel.
#[derive(Default)]
pub struct Nd2 {
    pub is_compressed: bool,
    pub lacking_frames: u16,
}

impl Nd2 {
    pub fn bytes(&self) -> Vec<u8> {
        let frame_count = 12 - self.lacking_frames;
        let attributes = [
            ("uiWidth", 3),
            ("uiWidthBytes", 16),
            ("uiHeight", 2),
            ("uiComp", 2),
            ("uiBpcInMemory", 16),
            ("uiSequenceCount", frame_count.into()),
            ("eCompression", if self.is_compressed { 0 } else { 2 }),
        ];
        let attributes = level("SLxImageAttributes", &attributes.map(|(name, value)| count(name, value)));
        let times = (0..frame_count).flat_map(|frame| (500.0 * f64::from(frame)).to_le_bytes()).collect();
        let mut chunks = vec![
            ("ImageAttributesLV!".to_owned(), attributes),
            ("ImageMetadataLV!".into(), Self::experiment()),
            ("ImageMetadataSeqLV|0!".into(), Self::picture()),
            ("CustomData|AcqTimesCache!".into(), times),
        ];
        chunks.extend((0..frame_count).map(|frame| (format!("ImageDataSeq|{frame}!"), self.frame(frame))));
        let chunk = |name: &str, data: &[u8]| {
            let lengths = [&(name.len() as u32).to_le_bytes()[..], &(data.len() as u64).to_le_bytes()].concat();
            [&b"\xda\xce\xbe\x0a"[..], &lengths, name.as_bytes(), data].concat()
        };
        let mut file = Vec::new();
        let mut map = Vec::new();
        for (name, data) in chunks {
            map.extend([name.as_bytes(), &file.len().to_le_bytes(), &data.len().to_le_bytes()].concat());
            file.extend(chunk(&name, &data));
        }
        map.extend([&b"ND2 CHUNK MAP SIGNATURE 0000001!"[..], &file.len().to_le_bytes()].concat());
        [file, chunk("ND2 FILEMAP SIGNATURE NAME 0001!", &map)].concat()
    }

    fn experiment() -> Vec<u8> {
        let of_loop = |kind: u32, parameters: &[Vec<u8>], more: &[Vec<u8>]| {
            level("", &[&[count("eType", kind), level("uLoopPars", parameters)], more].concat())
        };
        let slices = of_loop(4, &[count("uiCount", 2), real("dZStep", 0.5)], &[]);
        let points = level("Points", &["left", "unused", "right"].map(|name| level("", &[text("dPosName", name)])));
        let flags = member(9, "pItemValid", &[&3u64.to_le_bytes()[..], &[1, 0, 1]].concat());
        let positions = of_loop(2, &[count("uiCount", 3), points], &[flags, level("ppNextLevelEx", &[slices])]);
        of_loop(1, &[count("uiCount", 3)], &[level("ppNextLevelEx", &[positions])])
    }

    fn picture() -> Vec<u8> {
        let plane = |(name, wavelength): (&str, f64)| {
            let points = level("pPoint", &[level("Point0", &[real("dWavelength", wavelength)])]);
            level(
                "a",
                &[text("sDescription", name), level("pFluorescentProbe", &[level("m_EmissionSpectrum", &[points])])],
            )
        };
        let planes = level("sPicturePlanes", &[level("sPlaneNew", &[("DAPI", 461.0), ("GFP", 509.0)].map(plane))]);
        let optics = [real("dObjectiveNA", 1.4), real("dRefractIndex1", 1.515)];
        level("", &[&[real("dCalibration", 0.25), member(1, "bCalibrated", &[1]), planes][..], &optics].concat())
    }

    fn frame(&self, frame: u16) -> Vec<u8> {
        let mut rows = Vec::new();
        for y in 0..2 {
            let samples = (0..6).map(|index| 100 * frame + 10 * (index % 2) + 3 * y + index / 2);
            rows.extend(samples.chain([9999; 2]).flat_map(u16::to_le_bytes));
        }
        if !self.is_compressed {
            return [vec![0; 8], rows].concat();
        }
        let mut encoder = flate2::write::ZlibEncoder::new(vec![0; 8], flate2::Compression::fast());
        encoder.write_all(&rows).unwrap();
        encoder.finish().unwrap()
    }
}

/// It has 16 bits, and is stored at the size that it covers unless `shrinkage` is above 1.
pub struct CziTile {
    /// Each is a dimension's letter, the start and the length.
    pub places: Vec<(u8, i32, i32)>,
    pub shrinkage: i32,
    pub compression: i32,
    pub data: Vec<u8>,
}

pub fn czi(tiles: &[CziTile], xml: &str) -> Vec<u8> {
    let padded = |mut bytes: Vec<u8>, length: usize| {
        bytes.resize(length, 0);
        bytes
    };
    let segment =
        |name: &str, data: Vec<u8>| [padded(name.into(), 16), data.len().to_le_bytes().repeat(2), data].concat();
    const HEADER_BYTES: usize = 32 + 80;
    let mut body = segment("ZISRAWMETADATA", [padded(xml.len().to_le_bytes().into(), 256), xml.into()].concat());
    let mut directory = padded(tiles.len().to_le_bytes().into(), 128);
    for tile in tiles {
        let offset = (HEADER_BYTES + body.len()).to_le_bytes();
        let start = [&b"DV\x01\0\0\0"[..], &offset, &[0; 4], &tile.compression.to_le_bytes(), &[0; 6]].concat();
        let mut entry = [start, (tile.places.len() as u32).to_le_bytes().into()].concat();
        for &(letter, start, length) in &tile.places {
            entry.extend(
                [letter.into(), start, length, 0, (length / tile.shrinkage).max(1)].map(i32::to_le_bytes).concat(),
            );
        }
        let header = padded([&[0; 8], &tile.data.len().to_le_bytes(), &entry[..]].concat(), 256);
        body.extend(segment("ZISRAWSUBBLOCK", [header, tile.data.clone()].concat()));
        directory.extend(entry);
    }
    let offsets = [HEADER_BYTES + body.len(), HEADER_BYTES].map(usize::to_le_bytes).concat();
    let header = segment("ZISRAWFILE", padded([vec![0; 52], offsets].concat(), 80));
    [header, body, segment("ZISRAWDIRECTORY", directory)].concat()
}

/// The first scene has two tiles of 2 x 2 that overlap at a corner, and a tile of the pyramid. The second has one.
pub fn czi_mosaic() -> Vec<u8> {
    let tile = |[scene, order, x, y]: [i32; 4], compression: i32, data: Vec<u8>| CziTile {
        places: vec![(b'X', x, 2), (b'Y', y, 2), (b'S', scene, 1), (b'M', order, 1)],
        shrinkage: 1,
        compression,
        data,
    };
    let plain = |samples: [u16; 4]| samples.map(u16::to_le_bytes).concat();
    let zstd = |bytes: &[u8]| zstd::bulk::compress(bytes, 1).unwrap();
    let tiles = [
        tile([0, 1, -9, 21], 6, [vec![3, 1, 1], zstd(&[5, 6, 7, 8, 1, 1, 1, 1])].concat()),
        tile([0, 0, -10, 20], 0, plain([1, 2, 3, 4])),
        CziTile { shrinkage: 2, ..tile([0, 2, -10, 20], 0, vec![99; 2]) },
        tile([1, 0, 500, 500], 5, zstd(&plain([9, 10, 11, 12]))),
    ];
    let xml = r#"<ImageDocument><Metadata><Scaling><Items><Distance Id="X"><Value>1e-6</Value></Distance>
        <Distance Id="Y"><Value>2e-6</Value></Distance></Items></Scaling><Information><Instrument><Objectives>
        <Objective><LensNA>1.2</LensNA><Immersion>Water</Immersion></Objective></Objectives></Instrument><Image>
        <Dimensions><Channels><Channel Name="Cy5"><EmissionWavelength>670</EmissionWavelength></Channel></Channels>
        <S><Scenes><Scene Index="1" Name="B2"/></Scenes></S></Dimensions></Image></Information></Metadata>
        </ImageDocument>"#;
    czi(&tiles, xml)
}

/// Two tiles of two slices of two channels of 3 x 2 pixels, which take 48 bytes. Each sample is its own offset.
pub fn lif_of_tiles(block_bytes: u8) -> Vec<u8> {
    let dimension = |(id, length, step, span): (u8, u8, u8, f64)| {
        format!(
            r#"<DimensionDescription DimID="{id}" NumberOfElements="{length}" BytesInc="{step}" Length="{span}" Unit="m"/>"#
        )
    };
    let dimensions = [(1, 3, 1, 4e-6), (2, 2, 3, 2e-6), (3, 2, 12, -5e-6), (10, 2, 24, 0.0)].map(dimension).concat();
    let xml = format!(
        r#"<LMSDataContainerHeader Version="2"><Element Name="file"><Children><Element Name="scan"><Data><Image>
        <ImageDescription><Channels><ChannelDescription DataType="0" Resolution="8" BytesInc="0" LUTName="Green"/>
        <ChannelDescription DataType="0" Resolution="8" BytesInc="6" LUTName="Gray"/></Channels>
        <Dimensions>{dimensions}</Dimensions></ImageDescription><Attachment>
        <ATLConfocalSettingDefinition NumericalAperture="1.3" RefractionIndex="1.46"><DetectorList>
        <Detector Channel="1" IsActive="0"/><Detector Channel="2" IsActive="1"/><Detector Channel="100" IsActive="1"/>
        </DetectorList><Spectro><MultiBand Channel="1" DyeName="DAPI"/>
        <MultiBand Channel="2" LeftWorld="500" RightWorld="540" DyeName="Leica/FITC"/></Spectro>
        </ATLConfocalSettingDefinition></Attachment></Image></Data><Memory Size="{block_bytes}" MemoryBlockID="b"/>
        </Element></Children></Element></LMSDataContainerHeader>"#
    );
    let start = b"\x70\0\0\0\0\0\0\0\x2a";
    let header = [&start[..], &(xml.len() as u32).to_le_bytes(), &utf16(&xml)].concat();
    let block = [&start[..], &u64::from(block_bytes).to_le_bytes(), b"\x2a\x01\0\0\0b\0"].concat();
    [header, block, (0..block_bytes).collect()].concat()
}
