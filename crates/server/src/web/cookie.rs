//! The page's cookies. Each holds its whole value, so replicas need to share nothing.

use axum::{
    http::{
        HeaderMap, HeaderValue,
        header::{COOKIE, SET_COOKIE},
    },
    response::Response,
};
use percent_encoding::percent_decode_str;

use crate::gate::public::encode_path;

/// The visitor's bearer token.
pub(super) const TOKEN: &str = "skillwire";
/// A sign-in that is under way at the identity provider.
pub(super) const FLOW: &str = "skillwire-flow";

/// A browser keeps 4,096 bytes in a cookie, and a token with many groups has more.
const PART_BYTES: usize = 3800;
/// With more, a request would be over the limit on headers, and the visitor could not sign out.
pub(super) const MAX_BYTES: usize = 3 * PART_BYTES;

pub(super) struct CookieJar<'a> {
    sent: &'a HeaderMap,
    attributes: String,
}

fn part_name(name: &str, number: usize) -> String {
    if number == 0 { name.into() } else { format!("{name}.{number}") }
}

impl<'a> CookieJar<'a> {
    pub(super) fn new(sent: &'a HeaderMap, path: &str, is_https: bool) -> Self {
        let secure = if is_https { "; Secure" } else { "" };
        Self { sent, attributes: format!("Path={path}/; HttpOnly; SameSite=Lax{secure}") }
    }

    fn part(&self, name: &str, number: usize) -> Option<&str> {
        let headers =
            self.sent.get_all(COOKIE).into_iter().flat_map(|it| str::from_utf8(it.as_bytes()));
        let mut pairs =
            headers.flat_map(|it| it.split(';')).filter_map(|it| it.trim().split_once('='));
        let name = part_name(name, number);
        pairs.find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    pub(super) fn get(&self, name: &str) -> Option<String> {
        let whole: String = (0..).map_while(|number| self.part(name, number)).collect();
        (!whole.is_empty()).then(|| percent_decode_str(&whole).decode_utf8_lossy().into())
    }

    /// Has the browser keep `value` until it is closed. An empty one removes the cookie.
    pub(super) fn set(&self, response: &mut Response, name: &str, value: &str) {
        let encoded = encode_path(value);
        let mut parts = encoded.as_bytes().chunks(PART_BYTES).flat_map(str::from_utf8);
        for number in 0.. {
            let value = match parts.next() {
                Some(part) => part,
                None if number == 0 || self.part(name, number).is_some() => "; Max-Age=0",
                None => break,
            };
            let cookie = format!("{}={value}; {}", part_name(name, number), self.attributes);
            response.headers_mut().extend(HeaderValue::try_from(cookie).map(|it| (SET_COOKIE, it)));
        }
    }
}
