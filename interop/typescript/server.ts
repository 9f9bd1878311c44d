// Serves a folder of skills with the official TypeScript server, in both eras.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { parseArgs } from "node:util";

import {
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { loadSkills } from "@modelcontextprotocol/server/ext/skills/node";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function serveHttp(factory: () => McpServer, port: number): void {
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const handle = toNodeHandler(createMcpHandler(factory));
  const http = createServer((request, response) => {
    if (guards.every((allows) => allows(request, response))) void handle(request, response);
  });
  http.listen(port, "127.0.0.1", () => {
    const bound = http.address() as AddressInfo;
    console.error(`listening on http://${bound.address}:${bound.port}/mcp`);
  });
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { port: { type: "string" } },
});
const [folder, ...extra] = positionals;
if (folder === undefined || extra.length > 0) {
  console.error("usage: server.ts FOLDER [--port N]");
  process.exit(2);
}

const skills = await loadSkills(folder);
const factory = (): McpServer =>
  new McpServer({ name: "typescript-peer", version: "0.0.0" }, { extensions: [skills] });

if (values.port === undefined) serveStdio(factory);
else serveHttp(factory, Number(values.port));
