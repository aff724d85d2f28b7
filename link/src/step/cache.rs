//! Kernels from earlier links, found by their bitcode. The build script empties it whenever it is rebuilt.

use super::kernel::{Bound, Image, Kernel};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const KEPT_UNUSED: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Cache(PathBuf);

/// The place of one kernel. A cache that cannot be read or written only costs time, so nothing here fails.
pub struct Slot(PathBuf);

impl Cache {
    pub fn new(folder: &Path) -> Self {
        let folder = folder.join("cache");
        let _ = fs::create_dir_all(&folder);
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(KEPT_UNUSED) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Self(folder)
    }

    pub fn slot(&self, bitcode: &[u8]) -> Slot {
        let [low, high] = [0u8, 1].map(|salt| {
            let mut hasher = DefaultHasher::new();
            (salt, bitcode).hash(&mut hasher);
            hasher.finish()
        });
        Slot(self.0.join(format!("{low:016x}{high:016x}")))
    }
}

impl Slot {
    pub fn read(&self) -> Option<Kernel> {
        let text = fs::read_to_string(&self.0).ok()?;
        let _ = File::open(&self.0).and_then(|file| file.set_modified(SystemTime::now()));
        // The last zero shows that the file is whole.
        let fields: Vec<_> = text.strip_suffix('\0')?.split('\0').collect();
        let [low, high, entry, costs, bounds, images @ ..] = fields.as_slice() else { return None };
        let bounds = bounds.lines().map(|line| {
            let (architecture, blocks) = line.split_once(' ')?;
            Some(Bound { architecture: architecture.parse().ok()?, resident_blocks: blocks.parse().ok()? })
        });
        let bounds = bounds.collect::<Option<_>>()?;
        let images = images.chunks(3).map(|image| match image {
            [architecture, can_fail, ptx] => Some(Image {
                architecture: architecture.parse().ok()?,
                can_fail: can_fail.parse().ok()?,
                ptx: (*ptx).into(),
            }),
            _ => None,
        });
        let images = images.collect::<Option<Vec<_>>>().filter(|images| !images.is_empty())?;
        let (key, costs) = ([low.parse().ok()?, high.parse().ok()?], costs.parse().ok()?);
        Some(Kernel { key, entry: (*entry).into(), costs, images, bounds })
    }

    pub fn write(&self, kernel: &Kernel) {
        let Kernel { key: [low, high], entry, costs, images, bounds } = kernel;
        let bounds = bounds.iter().map(|bound| format!("{} {}\n", bound.architecture, bound.resident_blocks));
        let mut text = format!("{low}\0{high}\0{entry}\0{costs}\0{}\0", bounds.collect::<String>());
        for Image { architecture, can_fail, ptx } in images {
            text += &format!("{architecture}\0{can_fail}\0{ptx}\0");
        }
        // Several links share the cache, and must never see half a file.
        let draft = self.0.with_extension(format!("{}-{:?}", std::process::id(), std::thread::current().id()));
        let _ = fs::write(&draft, text).and_then(|()| fs::rename(&draft, &self.0));
    }
}
