# What `skillwire serve` fails in the official conformance suite, and why. None is a departure from
# the specification. The suite fails on anything else, and on an entry that has begun to pass.
server:
  # These need tools that the suite's own test server has: one that requires a client capability,
  # one that elicits input, one that logs, and one that changes the prompts. No tool of ours does
  # any of that.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription

  # It completes an argument of the test server's prompt. We complete only our URI templates.
  - completion-complete:completion-complete

  # These read the test server's `test://` URIs, which hold no skill. The manifest scenario and the
  # outside clients read ours.
  - resources-read-text:resources-read-text
  - resources-read-binary:resources-read-binary
  - resources-templates-read:resources-templates-read

  # Subscriptions of the legacy era are optional, and are not declared over Streamable HTTP, where
  # the server keeps no state for a client.
  - resources-subscribe:resources-subscribe
  - resources-unsubscribe:resources-unsubscribe
