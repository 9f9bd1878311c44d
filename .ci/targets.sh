# shellcheck shell=bash
# Lets Cargo compile for another system. Source this at the top of the repository.

# All that the other systems need is kept here.
OTHER_SYSTEMS=$(realpath --canonicalize-missing "${OTHER_SYSTEMS-${CARGO_TARGET_DIR-target}/other-systems}")
export CARGO_TARGET_DIR=$OTHER_SYSTEMS/target

# use_targets TARGET...: gets the standard library from rustup, or else has Cargo build it from source.
use_targets() {
  local source=$OTHER_SYSTEMS/rust-src version
  if [[ ! -d $source ]]; then
    timeout 90 rustup target add "$@" && return
    version=$(rustc --version | cut -d' ' -f2)
    micromamba create --quiet --yes --prefix "$source" --channel conda-forge "rust-src=$version"
  fi
  export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
  # Cargo has no other way to be told where the sources are.
  export __CARGO_TESTS_ONLY_SRC_ROOT=$source/lib/rustlib/src/rust/library
}
