//! Recognises the files that are likely secrets. They are not served, even if they are committed.

use memchr::memmem;

/// Files in which tools keep passwords and tokens.
const CREDENTIAL_FILES: [&str; 6] =
    [".env", ".git-credentials", ".netrc", ".npmrc", ".pypirc", "_netrc"];

/// Words that mark a `.env.*` file as one for others to fill in.
const TEMPLATE_WORDS: [&str; 7] =
    ["dist", "example", "examples", "sample", "template", "tmpl", "tpl"];

/// A key's text is recognised within this many bytes of its start, however long it goes on.
pub const KEY_WINDOW: usize = 4 << 10;

/// Base64 digits in the shortest real key, one of Ed25519.
const SHORTEST_REAL_KEY: usize = 64;

/// Whether a file of this name usually holds credentials.
pub fn is_credential_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_template = |rest: &str| {
        rest.split(|c: char| !c.is_alphanumeric()).any(|word| TEMPLATE_WORDS.contains(&word))
    };
    CREDENTIAL_FILES.contains(&&*name)
        || name.strip_prefix(".env.").is_some_and(|rest| !is_template(rest))
}

/// Whether a file that starts with `head` is a private key in a format other than PEM.
pub(crate) fn starts_as_private_key(head: &[u8]) -> bool {
    // DER: a sequence, its length, a version number, and the type of the next field.
    let fields = match head {
        [0x30, 0x82, _, _, rest @ ..]
        | [0x30, 0x81, _, rest @ ..]
        | [0x30, 0..=0x80, rest @ ..] => rest,
        _ => &[],
    };
    let is_pkcs1_or_8 = matches!(fields, [2, 1, 0, 0x02 | 0x30, ..]);
    let is_elliptic = matches!(fields, [2, 1, 1, 0x04, ..]);
    let is_pkcs12 = matches!(fields, [2, 1, 3, 0x30, ..]);
    let is_java_key_store = head.starts_with(&[0xfe, 0xed, 0xfe, 0xed]);
    let is_putty = head.starts_with(b"PuTTY-User-Key-File-");
    is_pkcs1_or_8 || is_elliptic || is_pkcs12 || is_java_key_store || is_putty
}

/// Whether `text` holds a private key: alone, after a certificate, or in a JSON or YAML string.
///
/// A mention of the marker is no key, and nor is a block with `...` or a placeholder in it. Prose
/// also shows blocks with a few made-up digits, so there a key must be of a real key's length.
pub(crate) fn holds_private_key(text: &[u8], is_prose: bool) -> bool {
    let is_pem = memmem::find_iter(text, b"PRIVATE KEY").any(|at| {
        let before = &text[at.saturating_sub(32)..at];
        let Some(begin) = memmem::rfind(before, b"BEGIN ") else { return false };
        let is_first = !text[..at - before.len() + begin].iter().any(u8::is_ascii_alphanumeric);
        let fewest = if is_prose && !is_first { SHORTEST_REAL_KEY } else { 12 };
        let block = &text[at..text.len().min(at + KEY_WINDOW / 2)];
        base64_digits(&String::from_utf8_lossy(block)).is_some_and(|digits| digits >= fewest)
    });
    is_pem || holds_age_key(text)
}

/// The length of the body of a PEM block, if it is all Base64. `block` starts inside the opening
/// marker, and may end before the closing one.
fn base64_digits(block: &str) -> Option<usize> {
    let (_, body) = block.split_once("----")?;
    let body = body.trim_start_matches('-');
    let (body, fewest) = match body.split_once("----") {
        Some((body, closing)) if closing.trim_start_matches(['-', ' ']).starts_with("END") => {
            (body, 0)
        }
        _ => (body, KEY_WINDOW / 4),
    };
    // In a JSON string, line ends and perhaps slashes are escaped.
    let body = body.replace("\\n", "\n").replace("\\r", "\n").replace("\\/", "/");
    // An encrypted key and a PGP key start with lines such as `Proc-Type: 4,ENCRYPTED`.
    let lines = body.split(['\n', '\r']).filter(|line| !line.contains(": "));
    let digits = lines.flat_map(str::chars).filter(|c| !c.is_whitespace());
    let is_base64 = digits.clone().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let first = digits.clone().next();
    let is_filler = digits.clone().all(|c| Some(c) == first);
    Some(digits.count()).filter(|count| is_base64 && !is_filler && *count >= fewest)
}

fn holds_age_key(text: &[u8]) -> bool {
    const PREFIX: &[u8] = b"AGE-SECRET-KEY-1";
    const DIGITS: usize = 58;
    memmem::find_iter(text, PREFIX).any(|at| {
        let digits = text[at + PREFIX.len()..].get(..DIGITS).unwrap_or(b"-");
        digits.iter().all(u8::is_ascii_alphanumeric) && digits.iter().any(u8::is_ascii_digit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pem(kind: &str, body: &str) -> String {
        format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n")
    }

    #[test]
    fn credential_files_are_known_and_their_templates_are_not() {
        for name in [".env", ".ENV", ".env.local", ".env.production.local", ".netrc", ".npmrc"] {
            assert!(is_credential_file(name), "{name}");
        }
        for name in [".env.example", ".env.local.Template", ".env.sample", ".envoy", "env.md"] {
            assert!(!is_credential_file(name), "{name}");
        }
    }

    #[test]
    fn a_key_is_found_wherever_it_stands() {
        let body = "bm90IGEga2V5".repeat(6);
        let key = pem("PRIVATE KEY", &body);
        for text in [
            key.clone(),
            key.replace('\n', "\r\n"),
            key.replace('\n', "\n    "),
            pem("CERTIFICATE", &body) + &key,
            format!("{{\"private_key\": \"{}\"}}", key.replace('\n', "\\n")),
            pem("RSA PRIVATE KEY", &format!("Proc-Type: 4,ENCRYPTED\n\n{body}")),
            pem("PGP PRIVATE KEY BLOCK", &format!("\n{}\n=abcd", body.repeat(200))),
            format!("# made today\nAGE-SECRET-KEY-1{}\n", "Q2".repeat(29)),
        ] {
            assert!(holds_private_key(text.as_bytes(), true), "{text}");
        }
        assert!(starts_as_private_key(&[0x30, 0x82, 4, 0xbd, 2, 1, 0, 0x30, 0x0d]));
    }

    #[test]
    fn a_mention_or_an_example_is_no_key() {
        for text in [
            "A key starts with -----BEGIN RSA PRIVATE KEY----- and must stay home.".into(),
            "grep -e '-----BEGIN PRIVATE KEY-----' -e '-----END PRIVATE KEY-----'".into(),
            pem("PRIVATE KEY", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC..."),
            pem("PRIVATE KEY", "<your key>"),
            pem("PRIVATE KEY", &"X".repeat(64)),
            pem("PUBLIC KEY", &"bm90IGEga2V5".repeat(6)),
        ] {
            assert!(!holds_private_key(text.as_bytes(), false), "{text}");
        }
        let example = format!("It looks so:\n\n{}", pem("PRIVATE KEY", "bm90IGEga2V5"));
        assert!(!holds_private_key(example.as_bytes(), true));
        // A certificate is DER too.
        assert!(!starts_as_private_key(&[0x30, 0x82, 3, 0x1f, 0x30, 0x82, 2, 7]));
    }
}
