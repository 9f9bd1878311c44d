#!/usr/bin/env bash
# `skillwire list`, `get` and `pull` against each outside server over Streamable HTTP.
source "$(dirname "$0")/../lib.sh"
source interop/client.sh

for server in typescript fastmcp rmcp; do
  start_server interop/peer "$server" server "$SKILLS" --port 0
  check_source "$server server" "$SERVER_URL"
  if [[ $server != fastmcp ]]; then
    check "get, $server server, legacy era" gets_instructions --era legacy "$SERVER_URL" "$skill"
  fi
done
