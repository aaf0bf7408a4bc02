// The language: its menu, its place in the address, and the wait while the server prepares it.
import { focusHome } from "./focus.js";
import { handsAtRest } from "./presses.js";
import { Refusal, call } from "./server.js";
import { byId, element } from "./view.js";

const EXCUSE = "Still preparing the language. Its first game can take a minute to set up.";

const menu = byId("language");

/** Calls `open(info, signal)` for each language that is chosen, and `open(null)` while it is prepared. */
export function followLanguage(home, open) {
  let shown;
  let leaving = new AbortController();

  async function show() {
    const asked = new URLSearchParams(location.search).get("language") || home.language;
    if (asked === shown) return;
    leaving.abort();
    const { signal } = (leaving = new AbortController());
    menu.value = shown = asked;
    try {
      const info = asked === home.language ? home : await prepare(asked, signal);
      menu.value = shown = info.language; // the server knows "DE" and "German" as de
      if (asked !== shown) history.replaceState(null, "", addressOf(shown));
      byId("preparing").hidden = true;
      open(info, signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      history.replaceState(null, "", location.pathname + location.hash);
      byId("address-error").textContent = refusalOf(asked, error);
      show();
    }
  }

  async function prepare(language, signal) {
    open(null);
    byId("preparing-name").textContent = home.languages[language] ?? "the language";
    byId("preparing").hidden = false;
    await handsAtRest(); // keys pass through languages that nobody wants
    return call(`info?${new URLSearchParams({ language })}`, undefined, { signal, excuse: EXCUSE });
  }

  function refusalOf(asked, error) {
    const isOffered = Object.hasOwn(home.languages, asked);
    if (menu.hidden || isOffered) return error.message;
    return `There is no language “${asked.slice(0, 40)}”, so this is ${home.languages[home.language]}. The menu has the others.`;
  }

  const names = Object.entries(home.languages).sort((a, b) => a[1].localeCompare(b[1]));
  menu.append(...names.map(([value, name]) => element("option", { value }, name)));
  menu.hidden = names.length < 2;
  menu.onchange = () => {
    byId("address-error").textContent = "";
    history.pushState(null, "", addressOf(menu.value));
    show();
    if (!searching) focusHome();
  };
  addEventListener("popstate", show);
  show();
}

const addressOf = (language) => `?${new URLSearchParams({ language })}${location.hash}`;

// On a closed menu, each letter or arrow chooses a language at once. The keys that follow belong to
// that search, so the menu keeps the focus until Enter or Escape. A choice from the open list is final.
let searching = false;

for (const type of ["pointerdown", "blur"]) menu.addEventListener(type, () => (searching = false));
menu.onkeydown = (event) => {
  if (event.key === "Escape" || (event.key === "Enter" && searching)) {
    event.preventDefault();
    focusHome();
  } else {
    searching = !(event.key === "Enter" || event.key === " " || event.altKey); // those open the list
  }
};
