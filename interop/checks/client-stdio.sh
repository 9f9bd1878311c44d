#!/usr/bin/env bash
# `skillwire list`, `get` and `pull` against each outside server over stdio.
source "$(dirname "$0")/../lib.sh"
source interop/client.sh

for server in typescript fastmcp rmcp; do
  check_source "$server server" "stdio:interop/peer $server server $SKILLS"
done
for server in typescript rmcp; do
  check "get, $server server, legacy era" \
    gets_instructions --era legacy "stdio:interop/peer $server server $SKILLS" "$skill"
done
