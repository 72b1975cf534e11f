// The official client, knowing only our URL: from a 401 to a read, and by step-up to a write.
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { signIn } from "./sign_in.mjs";

const kept = {};
const scopesAsked = [];
const redirectUrl = "http://127.0.0.1:1/callback"; // Never fetched: signIn stops at it.
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "test", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  async redirectToAuthorization(url) {
    scopesAsked.push(url.searchParams.get("scope").split(" ").filter((scope) => scope.startsWith("incidents:")));
    kept.callback = await signIn(url);
  },
};
for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
  authProvider[name] = () => kept[name];
  authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => void (kept[name] = value);
}

async function call(name, args) {
  const transport = new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });
  const client = new Client({ name: "test", version: "1" });
  try {
    await client.connect(transport);
    return (await client.callTool({ name, arguments: args })).structuredContent;
  } catch (error) {
    if (!(error instanceof UnauthorizedError) || scopesAsked.length > 2) throw error;
    await transport.finishAuth(kept.callback.searchParams);
    return call(name, args);
  } finally {
    await client.close();
  }
}

const found = await call("search_incidents", {});
const { id } = await call("open_incident", { title: "Disk full" });
const { timeline } = await call("get_incident", { id });
console.log(JSON.stringify({ scopesAsked, found, actor: timeline[0].actor }));
