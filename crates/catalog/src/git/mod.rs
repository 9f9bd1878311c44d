//! Roots that are git repositories.
//!
//! The `git` program fetches, so the user's credentials work as they are. It never checks anything
//! out: we write each commit's files ourselves, so no hook, filter or line-end setting touches them.

mod checkout;
mod credentials;
mod extract;
mod follow;
mod manifest;
mod process;
mod program;
mod remote;
mod repository;
mod store;

pub(crate) use self::{
    checkout::Checkout,
    follow::{check_out, repair},
    manifest::LeftOut,
    remote::Remote,
};
