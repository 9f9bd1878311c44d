#!/usr/bin/env bash
# Each outside client against `skillwire serve` over Streamable HTTP, and the TypeScript one over SSE.
source "$(dirname "$0")/../lib.sh"
need_skillwire

start_server "$SKILLWIRE" serve "$SKILLS" --transport http --port 0
for pair in "${CLIENTS[@]}"; do
  client=${pair%:*} era=${pair#*:}
  check "$client client, $era era" loads_all "$client" --era "$era" "$SERVER_URL"
done

start_server "$SKILLWIRE" serve "$SKILLS" --transport sse --port 0
check "typescript client, SSE" loads_all typescript --era legacy --sse "$SERVER_URL"
