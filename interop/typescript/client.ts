// Loads and verifies every skill of a server with the official TypeScript client.

import { isDeepStrictEqual, parseArgs } from "node:util";

import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { type Skill, SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const USAGE = "usage: client.ts [--expect N] [--era modern|legacy] [--sse] (URL | -- COMMAND...)";

interface Options {
  expect: number | undefined;
  modern: boolean;
  transport: Transport;
}

interface Report {
  listed: number;
  verified: number;
  files: number;
  failures: string[];
}

function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function transportFor([first, ...args]: string[], sse: boolean): Transport {
  if (first === undefined) throw new Error("no target");
  if (/^https?:\/\//.test(first)) {
    const url = new URL(first);
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- the old transport is under test
    return sse ? new SSEClientTransport(url) : new StreamableHTTPClientTransport(url);
  }
  if (sse) throw new Error("--sse needs a URL");
  // By default the SDK passes on only a few variables.
  const env = process.env as Record<string, string>;
  return new StdioClientTransport({ command: first, args, env });
}

function parseOptions(): Options {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      expect: { type: "string" },
      era: { type: "string" },
      sse: { type: "boolean", default: false },
    },
  });
  const era = values.era ?? (values.sse ? "legacy" : "modern");
  if (era !== "modern" && era !== "legacy") throw new Error(`unknown era ${era}`);
  if (!/^\d+$/.test(values.expect ?? "0")) throw new Error("--expect takes a count");
  return {
    expect: values.expect === undefined ? undefined : Number(values.expect),
    modern: era === "modern",
    transport: transportFor(positionals, values.sse),
  };
}

/** Returns the number of files in the skill. `read` checks size, digest and frontmatter. */
async function verifySkill(skills: SkillsClient, listed: Skill): Promise<number> {
  const { skill } = await skills.get(listed.uri);
  if (
    !isDeepStrictEqual(skill.frontmatter, listed.frontmatter) ||
    !isDeepStrictEqual(skill.resources, listed.resources)
  ) {
    throw new Error("skills/get and skills/list disagree");
  }
  if (skill.resources === "dynamic") throw new Error("a dynamic skill cannot be verified");
  for (const file of skill.resources) await skills.read(skill, file.uri);
  return skill.resources.length;
}

async function survey(options: Options, report: Report): Promise<void> {
  const client = new Client(
    { name: "typescript-peer", version: "0.0.0" },
    { versionNegotiation: { mode: options.modern ? { pin: "2026-07-28" } : "legacy" } },
  );
  try {
    await client.connect(options.transport);
    const skills = new SkillsClient(client);
    // Without the extension, `list` gives an empty listing rather than an error.
    if (!skills.supported) throw new Error("the server does not declare the skills extension");
    const listing = await skills.list();
    report.listed = listing.skills.length;
    for (const skill of listing.skills) {
      try {
        const files = await verifySkill(skills, skill);
        report.verified += 1;
        report.files += files;
      } catch (error) {
        report.failures.push(`${skill.uri}: ${describe(error)}`);
      }
    }
  } finally {
    await client.close();
  }
}

let options: Options;
try {
  options = parseOptions();
} catch (error) {
  console.error(`${describe(error)}\n${USAGE}`);
  process.exit(2);
}

const report: Report = { listed: 0, verified: 0, files: 0, failures: [] };
await survey(options, report).catch((error: unknown) => report.failures.push(describe(error)));
if (options.expect !== undefined && options.expect !== report.listed) {
  report.failures.push(`expected ${options.expect} skills, listed ${report.listed}`);
}
console.log(JSON.stringify(report));
process.exitCode = report.failures.length > 0 ? 1 : 0;
