//! The tree against the host's file system, its sources, and the descriptors.

mod descriptors;
#[cfg(target_os = "linux")]
mod like_linux;
mod sources;
mod support;
