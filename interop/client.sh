# shellcheck shell=bash
# What the client-* groups ask of `skillwire list`, `get` and `pull`. Source it after lib.sh.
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

# gets_instructions ARG...: the arguments name a source and, in the last, the skill.
gets_instructions() {
  local output body
  output=$(bounded "$SKILLWIRE" get "$@")
  body=$(sed -n '/^# /,$p' "$SKILLS/$skill/SKILL.md")
  if [[ -z $body || $output != *"$body"* ]]; then
    printf 'expected the whole body of %s, got:\n%s\n' "$skill" "$output"
    return 1
  fi
}

gets_file() {
  bounded "$SKILLWIRE" get "$1" "$skill" --file "$2" | cmp - "$SKILLS/$skill/$2"
}

pulls_all() {
  local into
  into=$(mktemp -d "$SCRATCH/pull.XXXXXX")
  bounded "$SKILLWIRE" pull "$1" --into "$into"
  diff --recursive --exclude=skillwire.lock --exclude=__pycache__ "$SKILLS" "$into"
}

# check_source TITLE SOURCE: all of the above, against a server of the example skills.
check_source() {
  local path
  check "list, $1" lists_all "$2"
  check "get, $1" gets_instructions "$2" "$skill"
  for path in references/causes.md scripts/rank_flaky.py; do
    check "get --file $path, $1" gets_file "$2" "$path"
  done
  check "get of an unknown skill, $1" exits 1 bounded "$SKILLWIRE" get "$2" no-such-skill
  check "pull, $1" pulls_all "$2"
}
