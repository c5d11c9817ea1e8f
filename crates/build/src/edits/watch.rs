//! The span in which loongsmith, or a step, writes to some directories.

use std::{
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use loongsmith_base::{Cache, Result};
use rustix::fs::{Timespec, Timestamps, UTIME_NOW};

use super::{
    area::{Area, Writer},
    rescue,
    snapshot::{self, Time},
};
use crate::workspace::PortDirs;

/// A killed run takes no last snapshot. Its last heartbeat then divides its own work from what a person did afterwards,
/// and what it wrote after that beat is saved as if it were the person's.
const HEARTBEAT: Duration = Duration::from_millis(20);

/// What changes in its directories until it is dropped is not a person's. No directory may be under two at once.
#[must_use]
pub struct Watch {
    areas: Vec<Area>,
    heartbeat: Option<(Sender<()>, JoinHandle<()>)>,
}

fn load(dirs: &[PathBuf]) -> Result<Vec<Area>> {
    dirs.iter().map(|dir| Area::load(dir)).collect()
}

impl Watch {
    /// Saves what may be a person's in these directories of one parent, so that they can be erased or written.
    pub fn overwrite(cache: &Cache, dirs: &[PathBuf]) -> Result<Self> {
        Self::overwrite_some(cache, dirs, &|_| true)
    }

    /// Like [`Self::overwrite`], for a caller that touches only the `doomed` files.
    pub fn overwrite_some(cache: &Cache, dirs: &[PathBuf], doomed: &dyn Fn(&Path) -> bool) -> Result<Self> {
        let mut areas = load(dirs)?;
        rescue::save(cache, &mut areas, doomed)?;
        for area in &mut areas {
            area.record.is_guess = false;
        }
        Self::begin(areas, Writer::Loongsmith)
    }

    /// For all that a build starts afresh.
    pub fn overwrite_build(cache: &Cache, dirs: &PortDirs) -> Result<Self> {
        Self::overwrite(
            cache,
            &[&dirs.step_areas()[..], &[dirs.files(), dirs.tools(), dirs.results(), dirs.check_tree()]]
                .concat(),
        )
    }

    /// For all that running a port's checks writes.
    pub fn overwrite_checks(cache: &Cache, dirs: &PortDirs) -> Result<Self> {
        let areas =
            [dirs.checks(), dirs.results(), dirs.logs(), dirs.files(), dirs.tools(), dirs.temporary()];
        Self::overwrite(cache, &areas)
    }

    /// For build steps. A file that a person had changed before them stays that person's.
    pub fn steps(dirs: &PortDirs) -> Result<Self> {
        Self::begin(load(&dirs.step_areas())?, Writer::Step)
    }

    fn begin(mut areas: Vec<Area>, writer: Writer) -> Result<Self> {
        let mut heartbeats = Vec::new();
        for area in &mut areas {
            (area.record.writer, area.record.foreign) = (writer, area.changed());
            area.save()?;
            heartbeats.push(fs_err::File::create(area.heartbeat())?.into_file());
        }
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            // The file system's clock, which also stamps the files that this is compared with.
            let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                for file in &heartbeats {
                    // A missed beat only means that more is saved.
                    let _ =
                        rustix::fs::futimens(file, &Timestamps { last_access: now, last_modification: now });
                }
            }
        })?;
        Ok(Self { areas, heartbeat: Some((stop, thread)) })
    }

    /// Ends the watch over work that succeeded. All that it put into the prefix is then a declared output.
    pub fn finish(mut self) -> Result<()> {
        for area in self.areas.iter_mut().filter(|area| area.dir == area.parent.prefix()) {
            area.record.writer = Writer::Loongsmith;
        }
        self.end()
    }

    fn end(&mut self) -> Result<()> {
        if let Some((stop, thread)) = self.heartbeat.take() {
            drop(stop);
            let _ = thread.join();
        }
        for mut area in self.areas.drain(..) {
            area.present = snapshot::take(&area.dir);
            area.absorb(Time::MAX);
            area.finish()?;
        }
        Ok(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // If this fails the heartbeat stays, and the next run recovers as after a kill.
        let _ = self.end();
    }
}
