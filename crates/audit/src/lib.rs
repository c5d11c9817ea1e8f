//! Tells whether a binary runs on a given LoongArch CPU and system.
