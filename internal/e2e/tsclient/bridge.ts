// Connects one of the official MCP clients, and makes a request for each line
// of standard input: {"tool": NAME, "args": {...}}, or {} to list the tools.
import { createInterface } from "node:readline";

interface Line {
  tool?: string;
  args?: Record<string, unknown>;
}

interface Connected {
  listTools(): Promise<unknown>;
  callTool(call: { name: string; arguments?: Record<string, unknown> }): Promise<unknown>;
  close(): Promise<void>;
}

async function connect(era: string, url: URL, token: string): Promise<Connected> {
  const info = { name: "officed-e2e", version: "1.0.0" };
  const options = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };
  if (era === "legacy") {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    const client = new Client(info);
    await client.connect(new StreamableHTTPClientTransport(url, options));
    return client;
  }
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const client = new Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(new StreamableHTTPClientTransport(url, options));
  return client;
}

const [era, url] = process.argv.slice(2);
const client = await connect(era, new URL(url), process.env.TOKEN ?? "");
// Once it has the list, the client checks each result against its tool's schema.
await client.listTools();
for await (const text of createInterface({ input: process.stdin })) {
  const line: Line = JSON.parse(text);
  const result = line.tool ? await client.callTool({ name: line.tool, arguments: line.args }) : await client.listTools();
  console.log(JSON.stringify(result));
}
await client.close();
