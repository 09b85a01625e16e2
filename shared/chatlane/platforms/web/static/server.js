// Talks to the bot. The browser is known by a secret that it makes up and keeps.

const SILENT_FOR_MS = 40_000; // The server writes at least every 15 seconds.
const LONGEST_PAUSE_MS = 10_000;

export const isEmbedded = window.parent !== window;
// The server's frame-ancestors keeps any site but the named ones from showing the page.
export const site = (isEmbedded && new URLSearchParams(location.search).get("site")) || location.origin;

export function randomHex(bytes) {
  const values = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(values, (value) => value.toString(16).padStart(2, "0")).join("");
}

function ownSecret() {
  const name = `chatlane ${location.pathname} ${site}`;
  try {
    return (localStorage[name] ??= randomHex(32));
  } catch {
    return randomHex(32); // Storage is blocked, so the chat lasts until the page is closed.
  }
}

const headers = { Authorization: `Bearer ${ownSecret()}`, "X-Site": site };

// The server said no, and would say so again.
export class Refusal extends Error {
  constructor(status, error) {
    super(error?.message ?? `The server answered ${status}.`);
    this.code = error?.code;
  }
}

export async function call(path, body, signal) {
  const json = JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value);
  const response = await fetch(`chat/${path}`, { method: body ? "POST" : "GET", body: json, headers, signal });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const refusal = new Refusal(response.status, error);
  throw response.status < 500 ? refusal : new Error(refusal.message);
}

function pause(failures) {
  const longest = Math.min(500 * 2 ** failures, LONGEST_PAUSE_MS);
  return new Promise((resolve) => setTimeout(resolve, longest * (0.5 + Math.random() / 2)));
}

// Sends until the server has stored the message, which it knows again by its id.
export async function post(path, message) {
  for (let failures = 0; ; failures++) {
    try {
      return await call(path, message);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      await pause(failures);
    }
  }
}

async function readEvents(onEvent) {
  const hangUp = new AbortController();
  const watchdog = () => setTimeout(() => hangUp.abort(), SILENT_FOR_MS);
  let timer = watchdog();
  try {
    const response = await call("events", undefined, hangUp.signal);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", read; !(read = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = watchdog();
      const events = (rest + read.value).split("\n\n");
      rest = events.pop();
      for (const event of events) if (event.startsWith("data: ")) onEvent(JSON.parse(event.slice(6)));
    }
  } finally {
    clearTimeout(timer);
    hangUp.abort();
  }
}

// Reconnects for as long as it takes. Returns only if the visitor needs an invitation.
export async function listen(onEvent) {
  for (let failures = 0; ; failures++) {
    try {
      await readEvents((event) => {
        failures = 0;
        onEvent(event);
      });
    } catch (error) {
      if (error.code === "not_invited") return;
    }
    onEvent({ type: "offline" });
    await pause(failures);
  }
}

export function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}
