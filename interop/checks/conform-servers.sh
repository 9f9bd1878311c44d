#!/usr/bin/env bash
# `skillwire conform server` against our server and each outside one, on stdio and over HTTP.
source "$(dirname "$0")/../lib.sh"
need_skillwire

# conforms NAME PROOF SOURCE: the server violates just what is in its baseline, warnings included,
# and passes the check PROOF, which shows that its skills were read.
conforms() {
  local baseline=interop/baselines/$1-server.txt options=(--format json --timeout 60) report
  if [[ -f $baseline ]]; then
    options+=(--baseline "$baseline")
  fi
  report=$(bounded "$SKILLWIRE" conform server "$3" "${options[@]}" || true)
  holds "$(jq '[.checks[] | select(.violations > 0 or .baseline) | select(.baseline != "expected")]' \
    <<<"$report")" '. == []'
  holds "$report" "any(.checks[]; .id == \"$2\" and .outcome == \"pass\")"
}

for dialect in both proposal extension; do
  proof=ext.file-digest
  if [[ $dialect == proposal ]]; then
    proof=digest.matches-content
  fi
  check "skillwire --dialect $dialect, stdio" \
    conforms skillwire "$proof" "stdio:'$SKILLWIRE' serve $SKILLS --dialect $dialect"
  start_server "$SKILLWIRE" serve "$SKILLS" --dialect "$dialect" --transport http --port 0
  check "skillwire --dialect $dialect, HTTP" conforms skillwire "$proof" "$SERVER_URL"
done

for peer in typescript fastmcp rmcp; do
  check "$peer, stdio" conforms "$peer" ext.file-digest "stdio:interop/peer $peer server $SKILLS"
  start_server interop/peer "$peer" server "$SKILLS" --port 0
  check "$peer, HTTP" conforms "$peer" ext.file-digest "$SERVER_URL"
done
