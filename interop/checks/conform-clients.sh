#!/usr/bin/env bash
# `skillwire conform client` gives the results that docs/conformance-client.md publishes.
source "$(dirname "$0")/../lib.sh"
need_skillwire

# scores ADAPTER COUNTS: the number of checks with each outcome.
scores() {
  local report
  report=$(bounded "$SKILLWIRE" conform client --command "$1" --format json --timeout 30)
  holds "$report" "[.checks[].outcome] | group_by(.) | map({(.[0]): length}) | add == $2"
}

check "our client" scores "'$SKILLWIRE' conform adapter" '{pass: 59}'
check "the TypeScript client" scores "interop/peer typescript adapter" '{pass: 22, skip: 37}'
