#!/usr/bin/env bash
# The official conformance suite's scenarios for a client of the skills extension.
source "$(dirname "$0")/../lib.sh"
need_skillwire

# scenario NAME STATUS COMMAND: the suite adds its server's URL to the command. It exits 0 on a
# check that it skipped, so its report is what counts.
scenario() {
  local reports
  reports=$(mktemp -d "$SCRATCH/reports.XXXXXX")
  PATH=$PWD/interop/node_modules/.bin:$PATH bounded conformance client \
    --scenario "sep-2640-client-$1" --command "$3" --output-dir "$reports" || [[ $2 == FAILURE ]]
  holds "$(cat "$reports"/*/checks.json)" \
    "map(select(.id | startswith(\"sep-2640\")).status) == [\"$2\"]"
}

# The suite sees a client go wrong by its reading on, so this asks for a supporting file.
load="bash -c '\"$SKILLWIRE\" get \"\$0\" pdf-processing --file references/FORMS.md'"

check "no-prefetch" scenario no-prefetch SUCCESS "$SKILLWIRE prompt"
for name in verify-digest verify-size verify-frontmatter; do
  check "$name" scenario "$name" SUCCESS "$load"
done
check "no-prefetch fails a client that fetches" scenario no-prefetch FAILURE "$load"
check "verify-digest fails a client that does not load" scenario verify-digest FAILURE "$SKILLWIRE list"
