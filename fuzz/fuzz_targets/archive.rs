//! Any bytes as a site's archive: it is refused, or gives files that stay in the skill and its limits.

#![no_main]

use skillwire_catalog::Limits;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Few mutations keep a tar header's checksum, so give each block a right one as well.
    let mut blocks = bytes.to_vec();
    for block in
        blocks.as_chunks_mut::<512>().0.iter_mut().filter(|it| it[257..].starts_with(b"ustar"))
    {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().copied().map(u32::from).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    check(&blocks);
});

fn check(bytes: &[u8]) {
    let mut limits = Limits::default();
    (limits.files, limits.skill_bytes) = (20, 1 << 20);
    let Ok(draft) = skillwire_sources::scan::unpack_archive("tea", bytes, &limits) else { return };
    assert!(draft.files().all(|file| skillwire_fuzz::stays_inside(file.path())));
    assert!(
        draft.files().filter_map(|it| it.read().ok()).map(|it| it.len()).sum::<usize>() <= 1 << 20
    );
}
