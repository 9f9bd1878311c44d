#!/usr/bin/env bash
# `skillwire list` and `skillwire get` against each outside server over stdio.
source "$(dirname "$0")/../lib.sh"
need_skillwire

skill=flaky-test-triage

# The entries that the example skills should give, read from their one-line fields.
expected_listing() {
  local name
  for name in $(skill_names); do
    jq --raw-input --slurp '{
      name: capture("\nname: (?<text>.*)").text,
      description: capture("\ndescription: (?<text>.*)").text,
      version: (capture("\n  version: \"(?<text>.*)\"").text // null)
    } | .uri = "skill://\(.name)/SKILL.md"' "$SKILLS/$name/SKILL.md"
  done | jq --slurp --sort-keys 'sort_by(.name)'
}

lists_all() {
  local listing
  listing=$(bounded "$SKILLWIRE" list --json "$1")
  holds "$listing" 'all(.origin | type == "string" and length > 0)'
  diff -u <(expected_listing) \
    <(jq --sort-keys 'map({name, description, version, uri}) | sort_by(.name)' <<<"$listing")
}

gets_instructions() {
  local output body
  output=$(bounded "$SKILLWIRE" get "$1" "$skill")
  body=$(sed -n '/^# /,$p' "$SKILLS/$skill/SKILL.md")
  if [[ -z $body || $output != *"$body"* ]]; then
    printf 'expected the whole body of %s, got:\n%s\n' "$skill" "$output"
    return 1
  fi
}

gets_file() {
  bounded "$SKILLWIRE" get "$1" "$skill" --file "$2" | cmp - "$SKILLS/$skill/$2"
}

for server in typescript fastmcp rmcp; do
  source="stdio:interop/peer $server server $SKILLS"
  check "list, $server server" lists_all "$source"
  check "get, $server server" gets_instructions "$source"
  for path in references/causes.md scripts/rank_flaky.py; do
    check "get --file $path, $server server" gets_file "$source" "$path"
  done
  check "get of an unknown skill, $server server" \
    exits 1 bounded "$SKILLWIRE" get "$source" no-such-skill
done
