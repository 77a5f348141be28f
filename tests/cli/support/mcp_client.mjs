// Calls `moai-loop mcp` through the official SDK, and prints what came back as JSON.
//
//   node mcp_client.mjs SDK_FOLDER < steps.json
//
// A step is {"sh": command}, or {"tool": name, "with": arguments}. With "cancelAt", the call is
// cancelled once that file exists.

import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";

const load = createRequire(`${process.argv[2]}/`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: "moai-loop", args: ["mcp"], env: process.env }));
const { tools } = await client.listTools();

const results = [];
for (const step of JSON.parse(readFileSync(0, "utf8"))) {
  if (step.sh) {
    execSync(step.sh);
    continue;
  }
  const progress = [];
  const cancellation = new AbortController();
  const watch = setInterval(() => step.cancelAt && existsSync(step.cancelAt) && cancellation.abort(), 20);
  const options = { signal: cancellation.signal, timeout: 170_000, onprogress: ({ message }) => progress.push(message) };
  const call = client.callTool({ name: step.tool, arguments: step.with }, undefined, options);
  const result = await call.catch((error) => ({ thrown: String(error) }));
  clearInterval(watch);
  results.push({ ...result, progress });
}
await client.close();
console.log(JSON.stringify({ tools, results }));
