//! What a file's bytes say that it is, whatever its name.

use crate::secrets;

/// The kinds of content that the catalog treats in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// A raster image of this media type.
    Image(&'static str),
    PrivateKey,
    /// What Git LFS leaves in the place of a file that was not downloaded.
    LfsPointer,
    Other,
    /// The bytes have not been seen.
    Unknown,
}

impl Format {
    /// The format of the file at `path`, from all of its bytes or from their start.
    pub(crate) fn of(path: &str, bytes: &[u8]) -> Self {
        let head = &bytes[..bytes.len().min(64)];
        // Text can start with the two letters that mark a bitmap.
        let is_binary = head.iter().any(|byte| !byte.is_ascii() || *byte == 0);
        let is_image = |kind: &infer::Type| kind.matcher_type() == infer::MatcherType::Image;
        if secrets::starts_as_private_key(head) || Self::holds_private_key(path, bytes) {
            Self::PrivateKey
        } else if head.starts_with(b"version https://git-lfs.github.com/spec/") {
            Self::LfsPointer
        } else if is_binary && let Some(kind) = infer::get(head).filter(is_image) {
            Self::Image(kind.mime_type())
        } else {
            Self::Other
        }
    }

    /// Whether any part of the file at `path` holds a private key as text.
    pub(crate) fn holds_private_key(path: &str, part: &[u8]) -> bool {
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
