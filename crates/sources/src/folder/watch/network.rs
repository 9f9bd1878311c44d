//! Recognises network file systems. They accept a watch, and then report no change that another
//! machine makes.

use std::path::Path;

#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn is_on_network(folder: &Path) -> bool {
    /// The numbers by which statfs(2) names them.
    const KINDS: [u32; 15] = [
        0x6969,      // NFS
        0x517b,      // SMB
        0xfe53_4d42, // SMB 2
        0xff53_4d42, // CIFS
        0x0102_1997, // 9P, as WSL has it for Windows drives
        0x6573_5546, // FUSE: sshfs, virtiofs, and mounted buckets
        0x00c3_6400, // Ceph
        0x5346_414f, // OpenAFS
        0x6b41_4653, // kAFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x0116_1970, // GFS2
        0x7461_636f, // OCFS2
        0x786f_4256, // VirtualBox shared folders
        0x7375_7245, // Coda
    ];
    rustix::fs::statfs(folder).is_ok_and(|system| KINDS.contains(&(system.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub(crate) fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|system| system.f_flags & MNT_LOCAL == 0)
}

/// On Windows, the real path of a folder on a mapped drive starts with its server's name too.
#[cfg(not(any(target_os = "linux", target_os = "android", target_os = "macos")))]
pub(crate) fn is_on_network(folder: &Path) -> bool {
    use std::path::{Component, Prefix};
    matches!(
        folder.components().next(),
        Some(Component::Prefix(it)) if matches!(it.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..))
    )
}
