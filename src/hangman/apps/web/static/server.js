// The client for the server's API. All game rules are on the server. A request is retried until it
// is answered, so a server that is down or stuck delays a game but never loses it.
import { byId } from "./view.js";

// In milliseconds.
const SLOW = 8_000; // after this long, show a notice with a "Try again" button
const TIME_LIMIT = 60_000;
const PAUSE = 2_000; // between attempts

const BUSY = "The server is slow to answer. Your game is kept.";
const DOWN = "The server does not answer. Is hangman serve still running? Your game is kept, and goes on when it is back.";

/** An error reply from the server, which is not retried. */
export class Refusal extends Error {} // `cause` is the HTTP status, except for a 500

const delayed = new Map(); // maps each late request to its message and its retry callback

/**
 * GET `route`, or POST `body` to it. Retry until a reply arrives, and throw only on a Refusal or
 * when `signal` aborts. `excuse` is the notice to show if the request is slow, or null for none.
 */
export async function call(route, body, { signal, excuse = BUSY } = {}) {
  const request = Symbol();
  let attempt;
  const interrupt = () => attempt.abort();
  const report = (message) => {
    delayed.set(request, { message, interrupt });
    drawNotice();
  };
  const slow = setTimeout(() => excuse && !delayed.has(request) && report(excuse), SLOW);
  signal?.addEventListener("abort", interrupt);
  try {
    for (;;) {
      signal?.throwIfAborted();
      attempt = new AbortController();
      const limit = setTimeout(() => {
        if (excuse) report(DOWN);
        interrupt();
      }, TIME_LIMIT);
      try {
        return await send(route, body, attempt.signal);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (attempt.signal.aborted) continue;
        report(DOWN);
        await pause(attempt.signal);
      } finally {
        clearTimeout(limit);
      }
    }
  } finally {
    clearTimeout(slow);
    signal?.removeEventListener("abort", interrupt);
    delayed.delete(request);
    drawNotice();
  }
}

async function send(route, body, signal) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${route}`, { ...post, signal });
  if (response.status === 500) throw new Refusal("The server failed at this. Its terminal says why.");
  if (response.status > 500) throw new Error("A proxy cannot reach the server.");
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply.detail, { cause: response.status });
  return reply;
}

function pause(signal) {
  return new Promise((resolve) => {
    signal.onabort = resolve;
    setTimeout(resolve, PAUSE);
  });
}

function drawNotice() {
  const message = [...delayed.values()].at(-1)?.message ?? "";
  byId("trouble").hidden = !message;
  // Write the message only when it changes, or a screen reader would announce it on every retry.
  if (byId("trouble-message").textContent !== message) byId("trouble-message").textContent = message;
}

byId("trouble-retry").onclick = () => delayed.forEach(({ interrupt }) => interrupt());
