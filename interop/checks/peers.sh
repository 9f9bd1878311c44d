#!/usr/bin/env bash
# The peers against one another. A failure here is not Skillwire's.
source "$(dirname "$0")/../lib.sh"

# One word of one supporting file changes on its way to the client, and the size stays the same.
refuses_altered_file() {
  local report
  report=$(exits 1 bounded interop/peer "$1" client -- bash -c \
    "interop/peer rmcp server $SKILLS | sed -u 's/Causes of flaky/Pauses of flaky/'")
  holds "$report" '.verified == .listed - 1 and (.failures | length == 1)'
  holds "$report" '.failures[0] | contains("causes.md") and test("digest")'
}

refuses_wrong_count() {
  local report
  report=$(exits 1 bounded interop/peer "$1" client --expect 0 -- interop/peer rmcp server "$SKILLS")
  holds "$report" '.failures == ["expected 0 skills, listed \(.listed)"]'
}

for client in typescript fastmcp rmcp; do
  check "$client client refuses an altered file" refuses_altered_file "$client"
  check "$client client refuses a wrong count" refuses_wrong_count "$client"
done

for server in typescript fastmcp rmcp; do
  check "typescript client, $server server, stdio" \
    loads_all typescript -- interop/peer "$server" server "$SKILLS"
  start_server interop/peer "$server" server "$SKILLS" --port 0
  for client in typescript fastmcp rmcp; do
    check "$client client, $server server, HTTP" loads_all "$client" "$SERVER_URL"
  done
done
