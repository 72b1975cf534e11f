// Tells the server the reader's time zone, and keeps live pages fresh. The pages also work without it.
const REFRESH_MS = 10_000;

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_MS) });
    if (response.redirected) return location.reload(); // The login has ended.
    stale.hidden = response.ok;
    if (response.ok) show(new DOMParser().parseFromString(await response.text(), "text/html"));
  } catch {
    stale.hidden = false;
  }
}

function show(page) {
  const main = document.querySelector("main");
  const selection = getSelection();
  if (!selection.isCollapsed && main.contains(selection.anchorNode)) return; // Someone is copying.
  const focused = main.contains(document.activeElement) && document.activeElement.getAttribute("href");
  main.dataset.live = page.querySelector("main").dataset.live;
  main.replaceChildren(...page.querySelector("main").childNodes);
  document.title = page.title;
  if (focused) main.querySelector(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

function refreshIfLive() {
  if (!document.hidden && document.querySelector("main").dataset.live) refresh();
}

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const secure = location.protocol === "https:" ? "; secure" : "";
document.cookie = `incident-log-zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax${secure}`;
if (zone !== document.documentElement.dataset.zone && document.querySelector("footer")) refresh();
setInterval(refreshIfLive, REFRESH_MS);
document.addEventListener("visibilitychange", refreshIfLive);
