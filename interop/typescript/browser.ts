// Opens a page in headless Chromium, and from it lists the skills of a server and loads the first.

import { chromium } from "playwright-core";

interface Loaded {
  names: string[];
  text: string | undefined;
}

/** Runs inside the page, so it can use nothing else in this file. */
async function listAndLoad({ url, era }: { url: string; era: string }): Promise<Loaded> {
  const protocolVersion = era === "modern" ? "2026-07-28" : "2025-11-25";
  const capabilities = { extensions: { "io.modelcontextprotocol/skills": {} } };
  const clientInfo = { name: "page", version: "1" };
  const headers = new Headers({
    "Content-Type": "application/json",
    Accept: "application/json, text/event-stream",
    "MCP-Protocol-Version": protocolVersion,
  });
  const post = async (message: object): Promise<Response> => {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    const response = await fetch(url, { method: "POST", headers, body });
    if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
    return response;
  };
  let id = 0;
  const call = async (method: string, params: { uri?: string }): Promise<unknown> => {
    let _meta: object | undefined;
    if (era === "modern") {
      headers.set("Mcp-Method", method);
      if (params.uri !== undefined) headers.set("Mcp-Name", params.uri);
      _meta = {
        "io.modelcontextprotocol/protocolVersion": protocolVersion,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
        "io.modelcontextprotocol/clientInfo": clientInfo,
      };
    }
    const response = await post({ id: ++id, method, params: { ...params, _meta } });
    return ((await response.json()) as { result: unknown }).result;
  };

  if (era === "legacy") {
    const params = { protocolVersion, capabilities, clientInfo };
    const opened = await post({ id, method: "initialize", params });
    const session = opened.headers.get("Mcp-Session-Id");
    if (session === null) throw new Error("the page cannot read the session id");
    headers.set("Mcp-Session-Id", session);
    await post({ method: "notifications/initialized" });
  }
  const { skills } = (await call("skills/list", {})) as {
    skills: { uri: string; frontmatter: { name: string } }[];
  };
  const { contents } = (await call("resources/read", { uri: skills[0]?.uri })) as {
    contents: { text: string }[];
  };
  return { names: skills.map((skill) => skill.frontmatter.name), text: contents[0]?.text };
}

const [executablePath, pageUrl, url, era] = process.argv.slice(2);
if (pageUrl === undefined || url === undefined || (era !== "modern" && era !== "legacy")) {
  console.error("usage: browser.ts CHROMIUM PAGE_URL SERVER_URL modern|legacy");
  process.exit(2);
}

const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
try {
  const page = await browser.newPage();
  await page.goto(pageUrl);
  const outcome = await page.evaluate(listAndLoad, { url, era }).catch((error: unknown) => {
    process.exitCode = 1;
    return { error: String(error) };
  });
  // A script learns only that `fetch` failed. The console says why.
  const logged = (await page.consoleMessages()).map((message) => message.text());
  console.log(JSON.stringify({ ...outcome, logged }));
} finally {
  await browser.close();
}
