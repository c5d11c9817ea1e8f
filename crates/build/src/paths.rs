//! The paths that a build sees. They are the same wherever the workspace is, so outputs do not depend on that.

use loongsmith_toolchain::MOUNT_ROOT;

/// The compiler wrappers, in `target` and `host`. `native` has the target's under the host's names.
pub const TOOLS: &str = "/loongsmith/tools";

/// Where the sandbox has a port's `src`, `prefix` or `port`.
pub fn inside(port: &str, part: &str) -> String {
    format!("{MOUNT_ROOT}/ports/{port}/{part}")
}
