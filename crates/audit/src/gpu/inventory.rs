//! The list of one file's images.

use crate::gpu::{
    code_object,
    image::{GpuForm, GpuImage, ImageError},
};

pub const MAX_IMAGES: usize = 4096;

/// One file's images. An error in one image does not hide the others.
#[derive(Default)]
pub struct Inventory {
    pub images: Vec<GpuImage>,
    pub errors: Vec<(Option<String>, ImageError)>,
    pub section: Option<String>,
    pub metadata_bytes: u64,
    pub unpacked_bytes: u64,
}

impl Inventory {
    pub fn of_code_object(bytes: &[u8]) -> Self {
        let mut inventory = Self::default();
        let result = inventory.add(bytes, "");
        inventory.record(result);
        inventory
    }

    pub fn is_full(&self) -> bool {
        self.images.len() + self.errors.len() >= MAX_IMAGES
    }

    pub fn record(&mut self, result: Result<(), ImageError>) {
        if let Err(error) = result {
            self.errors.push((self.section.clone(), error));
        }
    }

    /// Takes one image. `target` is what its container calls it, such as `gfx906:xnack-`, or empty.
    pub fn add(&mut self, bytes: &[u8], target: &str) -> Result<(), ImageError> {
        if self.is_full() {
            return Err(ImageError::Unexamined(format!("the images after the first {MAX_IMAGES}")));
        }
        let mut words = target.split(':').map(str::to_owned);
        let mut image = GpuImage {
            gpu: words.next().unwrap_or_default(),
            features: words.collect(),
            form: GpuForm::Bitcode,
            section: self.section.clone(),
            bytes: bytes.len() as u64,
            code_object_version: None,
            kernels: Vec::new(),
        };
        let result = match bytes {
            [b'B', b'C', 0xc0, 0xde, ..] => Ok(()),
            _ => code_object::read(bytes, &mut image, &mut self.metadata_bytes),
        };
        if !matches!(result, Err(ImageError::Damaged(_))) {
            self.images.push(image);
        }
        self.record(result);
        Ok(())
    }
}
