// Talking to the server, which holds all the rules.

/** The server understood the request and said no. */
export class Refusal extends Error {}

export async function call(route, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${route}`, body && post);
  const reply = await response.json();
  document.getElementById("trouble").textContent = "";
  if (!response.ok) throw new Refusal(reply.detail);
  return reply;
}

/** Run actions one after another, so that quick fingers lose none and replies keep their order. */
export function queue() {
  let last = Promise.resolve();
  return (action) => (last = last.then(action).catch(complain));
}

export function complain(error) {
  document.getElementById("trouble").textContent =
    error instanceof Refusal ? error.message : "The server does not answer. Is hangman serve still running?";
}
