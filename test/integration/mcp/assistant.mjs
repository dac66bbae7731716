// An assistant on the official SDK: node assistant.mjs MODULES URL TOKEN.
// It prints its run's id, and follows the run once a line comes in.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";

const [modules, url, token] = process.argv.slice(2);
const require = createRequire(modules + "/");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
const client = new Client({ name: "assistant", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url + "/mcp"), { requestInit: { headers } }));
const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;

const { tools } = await client.listTools();
assert.deepEqual(tools.map((t) => t.name).filter((name) => !/^(playbook|tool)_/.test(name)).sort(), ["follow", "plan", "search", "start"]);
const { id, status } = await call("playbook_store", { v: "a" });
assert.equal(status, "waiting");

const { gate } = JSON.parse((await client.readResource({ uri: `writ://runs/${id}` })).contents[0].text);
await assert.rejects(call("approve", { run: id, digest: gate.digest }));
const refused = await fetch(`${url}/v1/runs/${id}/approve`, { method: "POST", headers, body: JSON.stringify({ digest: gate.digest }) });
assert.equal(refused.status, 403);
assert.equal((await call("follow", { run: id })).status, "waiting");

console.log(id, gate.digest);
await once(process.stdin, "data");
const ended = await call("follow", { run: id });
assert.deepEqual([ended.status, ended.outputs], ["succeeded", { stored: "a" }]);
await client.close();
process.stdin.destroy();
