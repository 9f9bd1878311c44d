// Loads one skill again and again with the official TypeScript client, and now and then lists all.
// It prints a line for each outcome, and ends at the first request that fails.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillsClient, SkillVerificationError } from "@modelcontextprotocol/client/ext/skills";

const [url, era, token, stopFile] = process.argv.slice(2);
if (url === undefined || token === undefined || stopFile === undefined) {
  throw new Error("usage: load.ts URL modern|legacy TOKEN STOP_FILE");
}

/** Every file of `tea` names its edition, so a mix would show even if the digests let it by. */
async function load(skills: SkillsClient): Promise<string> {
  const { skill } = await skills.get("skill://tea/SKILL.md");
  const edition = /edition \d+/.exec(skill.frontmatter.description)?.[0];
  assert(edition !== undefined && skill.resources !== "dynamic");
  for (const { uri } of skill.resources) {
    try {
      assert(JSON.stringify(await skills.read(skill, uri)).includes(edition));
    } catch (error) {
      if (error instanceof SkillVerificationError) return "refused";
      throw error;
    }
  }
  return `loaded ${edition}`;
}

async function list(skills: SkillsClient): Promise<string> {
  const uris = (await skills.list()).skills.map((skill) => skill.uri);
  assert.equal(new Set(uris).size, uris.length);
  return `listed ${uris.filter((uri) => uri.startsWith("skill://bulk/")).length}`;
}

// One session lasts throughout, so in the legacy era it outlives the replica that opened it.
const client = new Client(
  { name: "typescript-load", version: "0.0.0" },
  { versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" } },
);
const requestInit = { headers: { authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
const skills = new SkillsClient(client);
for (let round = 0; !existsSync(stopFile); round += 1) {
  console.log(await (round % 20 === 0 ? list(skills) : load(skills)));
  await sleep(50);
}
await client.close();
