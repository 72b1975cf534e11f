// A session with the official TypeScript SDK: session.mjs 1|2 COMMAND|URL [TOKEN]
const [version, target, token] = process.argv.slice(2);
const modules =
  version === "1"
    ? ["sdk/client/index.js", "sdk/client/streamableHttp.js", "sdk/client/stdio.js"]
    : ["client", "client/stdio"];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))));

const client = new sdk.Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(
  token
    ? new sdk.StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${token}` } },
      })
    : new sdk.StdioClientTransport({ command: target, args: ["stdio"], env: process.env }),
);
const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;

const { tools } = await client.listTools();
const { id } = await call("open_incident", { title: "Disk full" });
const open = await client.readResource({ uri: "incidents://open" });
const found = await call("search_incidents", { query: "disk" });
const resolved = await call("resolve_incident", { id, cause: "Logs grew" });
const prompt = await client.getPrompt({ name: "postmortem", arguments: { id } });
await client.close();
console.log(
  JSON.stringify({
    tools: tools.length,
    open: JSON.parse(open.contents[0].text).total,
    found: found.incidents.map((row) => row.id),
    status: resolved.status,
    prompted: prompt.messages[0].content.text.includes("Logs grew"),
  }),
);
