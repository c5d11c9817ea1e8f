//! What an AMDGPU image says of itself.

use serde::{Deserialize, Serialize};

/// Code for an AMD GPU.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuImage {
    /// As clang spells it: `gfx803`.
    pub gpu: String,
    /// The modes that it is tied to, such as `xnack-`.
    pub features: Vec<String>,
    pub form: GpuForm,
    /// `None` for a file that is itself the image, or has no section headers.
    pub section: Option<String>,
    pub bytes: u64,
    /// `None` for bitcode, and for code that is not for the HSA runtime.
    pub code_object_version: Option<u32>,
    pub kernels: Vec<GpuKernel>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GpuForm {
    CodeObject,
    /// What an object holds until it is linked. Its kernels are not listed.
    Bitcode,
}

/// A kernel, as its image's metadata declares it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuKernel {
    pub name: String,
    /// The whole argument segment.
    pub argument_bytes: u64,
    /// Up to the end of the last argument that the program passes.
    pub explicit_bytes: u64,
    /// What the runtime fills in after those.
    pub implicit_bytes: u64,
    pub arguments: Vec<GpuArgument>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuArgument {
    pub offset: u64,
    pub size: u64,
    /// Such as `global_buffer`. Those of implicit arguments begin with `hidden_`.
    pub kind: String,
}

/// Why something was not listed.
#[derive(Debug)]
pub enum ImageError {
    Damaged(String),
    /// A format that is not known here, or more than a limit allows.
    Unexamined(String),
}

pub fn damaged(what: &str) -> ImageError {
    ImageError::Damaged(what.to_owned())
}
