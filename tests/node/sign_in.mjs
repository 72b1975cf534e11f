// Plays the person at provider.mjs's pages. As a program, it is a browser: sign_in.mjs URL
import { fileURLToPath } from "node:url";

/** The URL that the provider sends the browser back to. */
export async function signIn(start) {
  const cookies = new Map();
  let url = new URL(start);
  let body;
  while (url.origin === new URL(start).origin) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const page = await response.text();
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    if (!prompt && !response.headers.has("location")) throw new Error(page);
    body = prompt && new URLSearchParams({ prompt, login: "on-call", password: "any" });
    if (!prompt) url = new URL(response.headers.get("location"), url);
  }
  return url;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await fetch(await signIn(process.argv[2]));
