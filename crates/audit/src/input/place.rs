//! Where a file is among the inputs.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use loongsmith_archive::{Limits, Meter};
use loongsmith_base::text;

use crate::wheel::Wheel;

#[derive(Clone)]
pub struct InputPlace {
    /// As displayed: `outer!inner!name`.
    pub path: String,
    /// The index of the input, then of each file and member on the way here. Reports are sorted by it.
    pub order: Vec<u64>,
    /// Set for a file that lies on disk as it is.
    pub disk: Option<PathBuf>,
    /// The file on disk that it is, or is packed in.
    pub origin: Arc<Path>,
    /// How much of `path` is the input's own.
    pub input_len: usize,
    /// The wheel that it is a direct member of.
    pub wheel: Option<Arc<Wheel>>,
    /// The displayed path of the static archive that it is a direct member of.
    pub archive: Option<Arc<str>>,
    /// It is not an input, but a library that one needs.
    pub is_dependency: bool,
    pub(super) meter: Meter,
}

impl InputPlace {
    pub(super) fn on_disk(path: String, disk: PathBuf, order: Vec<u64>, limits: Limits) -> Self {
        let (wheel, archive, origin, disk) = (None, None, Arc::from(&*disk), Some(disk));
        Self {
            path,
            order,
            disk,
            origin,
            input_len: 0,
            wheel,
            archive,
            is_dependency: false,
            meter: Meter::new(limits),
        }
    }

    /// The same place, seen through one more layer of packing.
    pub(super) fn inside(&self, meter: &Meter) -> Self {
        Self { meter: meter.clone(), disk: None, wheel: None, archive: None, ..self.clone() }
    }

    pub(super) fn member(&self, index: usize, name: &[u8], meter: &Meter) -> Self {
        let mut member = self.inside(meter);
        member.path = format!("{}!{}", self.path, text::escaped(name.strip_prefix(b"./").unwrap_or(name)));
        member.order.push(index as u64);
        member
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        let own = self.disk.as_ref().and_then(|disk| disk.file_name()?.to_str());
        own.or_else(|| self.path.rsplit(['/', '!']).next()).unwrap_or_default()
    }
}
