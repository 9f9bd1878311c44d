//! How much one skill may ask of the catalog.

/// Bounds on one skill. A skill past one is refused by name, and the rest are served.
///
/// ```
/// let mut limits = skillwire_catalog::Limits::default();
/// limits.file_bytes = 64 << 20;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of frontmatter, also once its aliases are expanded. 64 KiB: it goes whole into every
    /// listing.
    pub frontmatter_bytes: usize,
    /// Levels of nesting in frontmatter. 24: the official TypeScript client stops at 32.
    pub frontmatter_depth: usize,
    /// Files in a skill. 10,000: its entry still fits in one message.
    pub files: usize,
    /// Bytes in a skill, an archive counted as unpacked. 256 MiB: all are hashed before it is
    /// listed.
    pub skill_bytes: u64,
    /// Levels of folders, inside a skill and above it. 32.
    pub folder_depth: usize,
    /// Bytes in one file. A larger one is left out with a warning, and its skill is served without
    /// it. 16 MiB: a file is sent as one message.
    pub file_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            frontmatter_bytes: 64 << 10,
            frontmatter_depth: 24,
            files: 10_000,
            skill_bytes: 256 << 20,
            folder_depth: 32,
            file_bytes: 16 << 20,
        }
    }
}

/// A size as people say it: `64 KiB`, `7.5 MiB`.
pub fn size(bytes: u64) -> String {
    let (unit, scale) = match bytes {
        ..1024 => ("bytes", 1),
        1024..0x10_0000 => ("KiB", 1 << 10),
        _ => ("MiB", 1 << 20),
    };
    format!("{} {unit}", (bytes as f64 * 10.0 / f64::from(scale)).ceil() / 10.0)
}
