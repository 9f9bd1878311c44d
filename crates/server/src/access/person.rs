//! Someone whose token the identity provider has signed.

use std::{sync::Arc, time::SystemTime};

use super::{groups::Groups, issuer::Issuer};

#[cfg_attr(not(feature = "oidc"), expect(dead_code))]
pub(super) struct Person {
    pub(super) name: Arc<str>,
    pub(super) groups: Groups,
    pub(super) audiences: Vec<String>,
    pub(super) expires: SystemTime,
    /// The settings under which the token was checked.
    pub(super) issuer: Arc<Issuer>,
}
