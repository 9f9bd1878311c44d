//! What a file's bytes say that it is, whatever its name.

use super::secrets;

const IMAGE_TYPES: [&str; 10] = [
    "image/avif",
    "image/bmp",
    "image/gif",
    "image/heif",
    "image/jpeg",
    "image/jxl",
    "image/png",
    "image/tiff",
    "image/vnd.microsoft.icon",
    "image/webp",
];

/// The kinds of content that the catalog treats in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Format {
    /// A raster image, by its position in `IMAGE_TYPES`. Every file has a format, so it is small.
    Image(u8),
    PrivateKey,
    /// What Git LFS leaves in the place of a file that was not downloaded.
    LfsPointer,
    /// It starts with `#!`.
    Script,
    Other,
    /// The bytes have not been seen.
    Unknown,
}

/// Whether `bytes` are what Git LFS leaves in the place of a file that was not downloaded.
pub fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.starts_with(b"version https://git-lfs.github.com/spec/")
}

impl Format {
    /// The format of the file at `path`, from all of its bytes or from their start.
    pub fn of(path: &str, bytes: &[u8]) -> Self {
        let head = &bytes[..bytes.len().min(64)];
        // Text can start with the two letters that mark a bitmap.
        let is_binary = head.iter().any(|byte| !byte.is_ascii() || *byte == 0);
        let image = |kind: infer::Type| (0..).zip(IMAGE_TYPES).find(|it| it.1 == kind.mime_type());
        if secrets::starts_as_private_key(head) || Self::holds_private_key(path, bytes) {
            Self::PrivateKey
        } else if is_lfs_pointer(head) {
            Self::LfsPointer
        } else if is_binary && let Some((position, _)) = infer::get(head).and_then(image) {
            Self::Image(position)
        } else if head.starts_with(b"#!") {
            Self::Script
        } else {
            Self::Other
        }
    }

    /// The media type, if it is an image.
    pub(crate) fn image_type(self) -> Option<&'static str> {
        let Self::Image(position) = self else { return None };
        IMAGE_TYPES.get(usize::from(position)).copied()
    }

    /// Whether any part of the file at `path` holds a private key as text.
    pub fn holds_private_key(path: &str, part: &[u8]) -> bool {
        let is_prose = path.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case("md"));
        // PowerShell writes a program's output as UTF-16.
        match encoding_rs::Encoding::for_bom(part) {
            Some((encoding, _)) => {
                secrets::holds_private_key(encoding.decode(part).0.as_bytes(), is_prose)
            }
            None => secrets::holds_private_key(part, is_prose),
        }
    }
}
