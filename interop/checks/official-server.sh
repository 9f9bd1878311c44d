#!/usr/bin/env bash
# The official conformance suite against `skillwire serve` over Streamable HTTP.
#
# Left out are the scenarios for what the server does not offer (logging, tasks, requests
# for input, `x-mcp-header`, resumable streams), and those that call the suite's own test tools or
# prompts.
source "$(dirname "$0")/../lib.sh"
need_skillwire

passes() {
  PATH=$PWD/interop/node_modules/.bin:$PATH bounded conformance server --url "$SERVER_URL" \
    --scenario "$1" --expected-failures interop/official-server-baseline.yml \
    --output-dir "$SCRATCH/$1"
  # The suite also exits 0 when it has skipped every check.
  holds "$(cat "$SCRATCH/$1"/*/checks.json)" 'any(.status == "SUCCESS")'
}

start_server "$SKILLWIRE" serve "$SKILLS" --transport http --port 0
for scenario in sep-2640-skills-{enumeration,manifest} \
  server-{initialize,session-lifecycle,stateless,sse-multiple-streams} ping caching \
  http-header-validation dns-rebinding-protection tools-list prompts-list completion-complete \
  resources-{list,read-text,read-binary,templates-read,subscribe,unsubscribe} \
  sep-2164-resource-not-found; do
  check "$scenario" passes "$scenario"
done

# This one reads the first skill alone, and needs a folder inside it.
start_server "$SKILLWIRE" serve "$SKILLS" --include flaky-test-triage --transport http --port 0
check sep-2640-skills-directory passes sep-2640-skills-directory
