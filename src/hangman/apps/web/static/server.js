// The one way to ask the server, which holds all the rules. A request is sent again until it is
// answered, so a server that is down or stuck only ever delays a game.
import { byId } from "./view.js";

// In milliseconds.
const SLOW = 8_000; // the player is told, and may try again
const TIME_LIMIT = 60_000;
const PAUSE = 2_000; // between attempts

const BUSY = "The server is slow to answer. Your game is kept.";
const DOWN = "The server does not answer. Is hangman serve still running? Your game is kept, and goes on when it is back.";

/** The server understood the request and said no. */
export class Refusal extends Error {} // `cause` is the status

const delayed = new Map(); // for each request that is late: the message, and how to try again

/**
 * GET `route`, or POST `body` to it. Only a Refusal or `signal` ends it without a reply.
 * `excuse` is the message for a request that has a reason to be slow, and null asks for none.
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
  // Written once, or a screen reader would say it at every attempt.
  if (byId("trouble-message").textContent !== message) byId("trouble-message").textContent = message;
}

byId("trouble-retry").onclick = () => delayed.forEach(({ interrupt }) => interrupt());
