#!/usr/bin/env bash
# One registry over our server in each dialect, two outside servers and a local folder.
source "$(dirname "$0")/../lib.sh"
source interop/client.sh

start_server interop/peer typescript server "$SKILLS" --port 0
jq --null-input --arg ours "$SKILLWIRE" --arg skills "$SKILLS" --arg url "$SERVER_URL" '{
  mcpServers: {
    proposal: {command: $ours, args: ["serve", "--dialect", "proposal", $skills]},
    extension: {command: $ours, args: ["serve", "--dialect", "extension", $skills]},
    typescript: {url: $url},
    fastmcp: {command: "interop/peer", args: ["fastmcp", "server", $skills]}
  }
}' >"$SCRATCH/mcp.json"
origins=(extension fastmcp local proposal typescript)
sources=(--config "$SCRATCH/mcp.json" "local=$SKILLS")

lists_each_origin() {
  local listing
  listing=$(bounded "$SKILLWIRE" list --json "${sources[@]}")
  holds "$listing" "group_by(.origin) | map(.[0].origin) | join(\" \") == \"${origins[*]}\""
  holds "$listing" "group_by(.origin) | all(length == $(skill_names | wc -l))"
  holds "$listing" 'all(has("uri") == (.origin != "proposal"))'
}

indexes_each_origin() {
  local index origin
  index=$(bounded "$SKILLWIRE" prompt "${sources[@]}")
  for origin in "${origins[@]}"; do
    grep --fixed-strings "<skill name=\"$origin:$skill\" origin=\"$origin\">" <<<"$index"
  done
}

check "list has every skill of every origin" lists_each_origin
check "the index tells same-named skills apart" indexes_each_origin
check "a name that all have loads none" exits 1 bounded "$SKILLWIRE" get "${sources[@]}" "$skill"
for origin in "${origins[@]}"; do
  check "get from $origin" gets_instructions "${sources[@]}" "$origin:$skill"
done
