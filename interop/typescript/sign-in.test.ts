// People sign in at a real identity provider, with our client and with the official one.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import {
  Client,
  type OAuthClientProvider,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";

import { Company, SKILLWIRE } from "./company.ts";
import { signInAs } from "./provider.ts";

const company = await Company.start();
const { provider } = company;
const url = `${company.url}/mcp`;
after(() => {
  company.stop();
});

/** Runs skillwire in the home of `who`, who signs in if it asks them to. */
async function run(who: string, ...args: string[]): Promise<{ status: unknown; said: string }> {
  const home = join(company.folder, who);
  mkdirSync(home, { recursive: true });
  const child = spawn(SKILLWIRE, args, { cwd: home, env: { HOME: home, PATH: process.env.PATH } });
  let said = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk: Buffer) => {
      said += chunk.toString();
      const asked = /http:\S+code_challenge\S+/.exec(chunk.toString());
      if (asked) void signInAs(who, asked[0]).then(fetch);
    });
  }
  const [status] = (await once(child, "close")) as unknown[];
  return { status, said };
}

async function succeeds(who: string, ...args: string[]): Promise<string> {
  const { status, said } = await run(who, ...args);
  assert.equal(status, 0, said);
  return said;
}

async function sees(who: string, source = url): Promise<string[]> {
  const listed = JSON.parse(await succeeds(who, "list", "--json", source)) as { name: string }[];
  return listed.map((skill) => skill.name).sort();
}

function tokenFile(who: string): string {
  const folder = join(company.folder, who, ".config/skillwire/tokens");
  return join(folder, readdirSync(folder).find((name) => name.endsWith(".json")) ?? "");
}

function accessToken(who: string): string {
  const stored = JSON.parse(readFileSync(tokenFile(who), "utf8")) as {
    login: { access_token: string };
  };
  return stored.login.access_token;
}

/** The official client, after `who` has signed in with no set-up but the URL. */
async function official(who: string): Promise<() => Promise<unknown[]>> {
  const kept = new Map<string, unknown>();
  const load = (key: string) => () => kept.get(key) as never;
  const save = (key: string) => (value: unknown) => void kept.set(key, value);
  const redirectUrl = "http://127.0.0.1:1/callback";
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    },
    clientInformation: load("client"),
    saveClientInformation: save("client"),
    tokens: load("tokens"),
    saveTokens: save("tokens"),
    codeVerifier: load("verifier"),
    saveCodeVerifier: save("verifier"),
    discoveryState: load("discovery"),
    saveDiscoveryState: save("discovery"),
    redirectToAuthorization: save("url"),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const [first, client] = [transport(), new Client({ name: "official", version: "0" })];
  await assert.rejects(new Client({ name: "official", version: "0" }).connect(first));
  await first.finishAuth((await signInAs(who, String(kept.get("url")))).searchParams);
  await client.connect(transport());
  after(() => client.close());
  return async () => {
    const { skills } = await new SkillsClient(client).list();
    return skills.map((skill) => skill.frontmatter.name).sort();
  };
}

void test("a 401 says which command to run", async () => {
  assert.match((await run("supporter", "list", url)).said, new RegExp(`skillwire login ${url}`));
});

void test("two people see different skills with our client", async () => {
  await succeeds("supporter", "login", url, "--no-browser");
  await succeeds("lawyer", "login", url, "--no-browser");
  assert.deepEqual(await sees("supporter"), ["refunds", "tone"]);
  assert.deepEqual(await sees("lawyer"), ["holds", "tone"]);
  assert.equal(statSync(tokenFile("lawyer")).mode & 0o777, 0o600);
});

void test("and with the official one", async () => {
  assert.deepEqual(await (await official("supporter"))(), ["refunds", "tone"]);
  assert.deepEqual(await (await official("lawyer"))(), ["holds", "tone"]);
});

void test("an install and a remote root use the sign-in", async () => {
  await succeeds("lawyer", "add", url, "holds", "--yes", "--global");
  assert.ok(statSync(join(company.folder, "lawyer/.agents/skills/holds/SKILL.md")));
  assert.match(await succeeds("lawyer", "serve", url, "--list-skills"), /holds/);
});

void test("a machine signs in with client credentials", async () => {
  const client = ["--client-id=gateway", "--client-secret=the gateway's secret"];
  await succeeds("gateway", "login", url, ...client, "--client-credentials");
  assert.deepEqual(await sees("gateway"), ["holds", "tone"]);
});

void test("the protected server conforms", async () => {
  const header = `Authorization: Bearer ${accessToken("lawyer")}`;
  const report = await succeeds("lawyer", "conform", "server", url, "-H", header, "--only=auth");
  assert.match(report, /8 passed, 0 skipped, 0 warned/);
});

void test("a token expires and is refreshed, by several processes at once", async () => {
  provider.seconds = 2;
  await succeeds("supporter", "login", url, "--no-browser");
  const listOfficially = await official("lawyer");
  await sleep(2500);
  [provider.seconds, provider.grants] = [600, []];
  for (const seen of await Promise.all([1, 2, 3, 4].map(() => sees("supporter")))) {
    assert.deepEqual(seen, ["refunds", "tone"]);
  }
  assert.deepEqual(await listOfficially(), ["holds", "tone"]);
  // One for the four processes. The official client may refresh for its stream and for its request.
  assert.ok(provider.grants.length <= 3 && provider.grants.every((it) => it === "refresh_token"));
});

for (const algorithm of ["ES256", "PS256"] as const) {
  void test(`the keys rotate to ${algorithm}`, async () => {
    // Unknown keys cause a fetch only every five seconds.
    await sleep(5000);
    const old = accessToken("supporter");
    provider.rotate(algorithm);
    await succeeds("supporter", "login", url, "--no-browser");
    assert.deepEqual(await sees("supporter"), ["refunds", "tone"]);
    assert.equal((await fetch(url, { headers: { authorization: `Bearer ${old}` } })).status, 401);
    assert.deepEqual(await sees("gateway"), ["holds", "tone"]);
  });
}

void test("no token is in the log, and signing out ends it", async () => {
  assert.match(company.log, /loaded .*holds.*caller="lawyer"/);
  assert.doesNotMatch(company.log, /eyJ/);
  await succeeds("lawyer", "logout", url);
  assert.match((await run("lawyer", "list", url)).said, /skillwire login/);
});
