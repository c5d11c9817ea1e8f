//! Telling a person's files in a workspace from loongsmith's, so that no command erases them.
//!
//! Each directory that loongsmith writes has a snapshot of how it was left (`area`), and whatever differs from that is
//! a person's. Code that writes there holds a [`Watch`], which first copies such files to the cache (`rescue`) and takes
//! the next snapshot when it is dropped. What a step wrote may be a person's too, so its text is kept (`archive`). Changes
//! to the build tree can also become a patch (`build_tree`).

mod archive;
mod area;
mod build_tree;
mod generated;
mod rescue;
mod snapshot;
mod watch;

pub use area::{adopt, forget, is_edited, is_intact};
pub use build_tree::{Baseline, Changes, accept, changed_sources, differs_from_source};
pub use rescue::{has_edited_source, rescue, set_source_aside};
pub use watch::Watch;
