#!/usr/bin/env bash
# Formats, lints and types of the peers, of these scripts, and of the example skills' scripts.
source "$(dirname "$0")/../lib.sh"

node_tool() {
  cd interop
  PATH=$PWD/node_modules/.bin:$PATH "$@"
}

rmcp_cargo() {
  cd interop/rmcp
  CARGO_TARGET_DIR=target cargo "$@"
}

python=(interop/python/*.py "$SKILLS"/*/scripts/*.py)
ruff=(interop/.venv/bin/ruff --config interop/ruff.toml)

check "shellcheck" shellcheck --external-sources --source-path=interop/checks \
  interop/run interop/peer interop/lib.sh interop/checks/*.sh
check "tsc" node_tool tsc
check "eslint" node_tool eslint --max-warnings 0 typescript
check "prettier" node_tool prettier --check --print-width 100 typescript eslint.config.js
check "ruff check" "${ruff[@]}" check --no-cache "${python[@]}"
check "ruff format" "${ruff[@]}" format --no-cache --diff "${python[@]}"
check "mypy" interop/.venv/bin/mypy --strict --cache-dir interop/.mypy_cache "${python[@]}"
check "rustfmt" rmcp_cargo fmt --check
check "clippy" rmcp_cargo clippy --locked -- --deny warnings
