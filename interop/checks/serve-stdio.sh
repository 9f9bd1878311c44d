#!/usr/bin/env bash
# Each outside client, in each era where it has skills, against `skillwire serve` over stdio.
source "$(dirname "$0")/../lib.sh"
need_skillwire

for pair in "${CLIENTS[@]}"; do
  client=${pair%:*} era=${pair#*:}
  check "$client client, $era era" loads_all "$client" --era "$era" -- "$SKILLWIRE" serve "$SKILLS"
done
