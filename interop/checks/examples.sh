#!/usr/bin/env bash
# The official TypeScript client against the servers in examples/, in each era.
source "$(dirname "$0")/../lib.sh"
need_skillwire

programs=$(cd "$(dirname "$SKILLWIRE")" && pwd)

# reports STATUS REPORT ERA PROGRAM: the client, in an empty folder, ends with that status and report.
reports() {
  local peer=$PWD/interop/peer report
  cd "$(mktemp -d "$SCRATCH/empty.XXXXXX")"
  report=$(exits "$1" bounded "$peer" typescript client --era "$3" -- "$programs/$4" | tee >(cat >&2))
  holds "$report" ". == $2"
}

# The client takes a dynamic skill's entry, but has no digests to hold it to, and the peer says so.
dynamic='"skill://runbooks/status/SKILL.md: a dynamic skill cannot be verified"'

for era in modern legacy; do
  check "server-with-tools, $era era" \
    reports 0 '{listed: 2, verified: 2, files: 3, failures: []}' "$era" server-with-tools
  check "rmcp-server, $era era" \
    reports 0 '{listed: 2, verified: 2, files: 2, failures: []}' "$era" rmcp-server
  check "sqlite-provider, $era era" \
    reports 1 "{listed: 3, verified: 2, files: 2, failures: [$dynamic]}" "$era" sqlite-provider
done
