//! The screenshots inside the page. Each distinct picture is embedded once.

use std::io::Cursor;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, ImageReader};
use indexmap::IndexMap;

use crate::support::files;

/// This many bytes of pictures keep the page small enough to open and to send. The pictures of
/// failures are added first.
const BUDGET: usize = 48 << 20;
const LARGEST_PICTURE: u64 = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Picture {
    pub id: usize,
    pub width: u32,
    pub height: u32,
}

#[derive(Default)]
pub(super) struct Gallery {
    /// Each key is a picture's PNG in base64.
    pub pictures: IndexMap<String, Picture>,
    /// The number of screenshots that were missing, were not PNGs, or did not fit the budget.
    pub omitted: usize,
    size: usize,
}

impl Gallery {
    pub(super) fn add(&mut self, path: &Path) -> Option<Picture> {
        let picture = self.embed(path);
        self.omitted += usize::from(picture.is_none());
        picture
    }

    fn embed(&mut self, path: &Path) -> Option<Picture> {
        if self.size > BUDGET || !path.is_file() {
            return None;
        }
        let png = files::read_bytes(path, LARGEST_PICTURE).ok()?;
        let reader = ImageReader::with_format(Cursor::new(&png), ImageFormat::Png);
        let (width, height) = reader.into_dimensions().ok()?;
        let id = self.pictures.len();
        Some(*self.pictures.entry(BASE64_STANDARD.encode(&png)).or_insert_with(|| {
            self.size += png.len();
            Picture { id, width, height }
        }))
    }
}
