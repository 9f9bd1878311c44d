// The official TypeScript client under the contract of `skillwire conform client`.
//
// The SDK runs with its default options, and every check of content is its own. This file adds only
// the order of calls: `get` and then `read` for a load, and the entry that later reads are held to.

import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { type Skill, SkillsClient } from "@modelcontextprotocol/client/ext/skills";

type Command =
  | { do: "describe" }
  | { do: "connect"; era: "modern" | "legacy"; servers: [{ url: string }] }
  | { do: "index" }
  | { do: "load"; uri: string }
  | { do: "read"; path: string };

// The SDK speaks only the extension, and leaves the others to its host.
const LACKS = ["proposal", "prompt", "listing", "servers", "approval"];

// The SDK logs with `console.debug`, which writes to standard output.
console.debug = console.error;

let skills: SkillsClient | undefined;
let loaded: Skill | undefined;

async function obey(command: Command): Promise<object> {
  if (command.do === "describe") return { lacks: LACKS };
  if (command.do === "connect") {
    const mode = command.era === "modern" ? { pin: "2026-07-28" } : "legacy";
    const client = new Client({ name: "adapter", version: "0" }, { versionNegotiation: { mode } });
    await client.connect(new StreamableHTTPClientTransport(new URL(command.servers[0].url)));
    skills = new SkillsClient(client);
    return {};
  }
  if (skills === undefined) throw new Error("not connected");
  switch (command.do) {
    case "index":
      return { text: JSON.stringify((await skills.list()).skills.map((it) => it.frontmatter)) };
    case "load": {
      loaded = undefined;
      const { skill } = await skills.get(command.uri);
      const { body } = await skills.read(skill);
      loaded = skill;
      return { text: body };
    }
    case "read":
      if (loaded === undefined) throw new Error("no skill is loaded");
      return { text: new TextDecoder().decode((await skills.read(loaded, command.path)).bytes) };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await obey(JSON.parse(line) as Command).catch((error: unknown) => ({
    error: String(error),
  }));
  console.log(JSON.stringify(answer));
}
process.exit();
