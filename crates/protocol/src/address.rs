//! Where a network address leads: to this machine, to a private network, or to the internet.

use std::net::IpAddr;

/// Whether a URL's host, with no port, is this machine. An IPv6 address may have its brackets.
pub fn is_loopback(host: &str) -> bool {
    let bare = host.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(host);
    host.eq_ignore_ascii_case("localhost")
        || bare.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

/// False for this machine, private networks, link-local addresses such as a cloud's metadata
/// service, and whatever else is not routed on the internet.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 wrap an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(IpAddr::V4((u32::from(high) << 16 | u32::from(low)).into()))
            }
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_this_machine_is_loopback() {
        let ours = ["localhost", "LOCALHOST", "127.0.0.2", "[::1]", "::1", "[::ffff:127.0.0.1]"];
        assert_eq!(ours.into_iter().find(|it| !super::is_loopback(it)), None);
        let others = ["localhost.example.com", "127.0.0.1.example.com", "0.0.0.0", "[::]", ""];
        assert_eq!(others.into_iter().find(|it| super::is_loopback(it)), None);
    }

    #[test]
    fn only_addresses_of_the_internet_are_public() {
        let is_public = |text: &str| super::is_public(text.parse().unwrap());
        let private = "0.0.0.0 10.1.2.3 127.0.0.2 100.100.100.200 169.254.0.1 172.31.0.1 192.168.0.1 \
            255.255.255.255 :: ::1 ::ffff:10.0.0.1 fd00::1 fe80::1 64:ff9b::a00:1 2002:7f00:1::";
        assert_eq!(private.split_whitespace().find(|it| is_public(it)), None);
        let public = ["203.0.113.7", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7107"];
        assert_eq!(public.into_iter().find(|it| !is_public(it)), None);
    }
}
