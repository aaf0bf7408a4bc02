// The mode tabs and the language menu. The URL holds both choices, so that they can be linked to.
import { startGuess } from "./guess.js";
import { startHints } from "./hints.js";
import { focusHome, handsAtRest } from "./input.js";
import { startPlay, startRace } from "./round.js";
import { Refusal, call } from "./server.js";
import { byId, element } from "./view.js";

const STARTS = { guess: startGuess, play: startPlay, race: startRace, hints: startHints };
const STILL_PREPARING = "Still preparing the language. Its first game can take a minute to set up.";

const home = await call("info"); // the info for the server's default language
const menu = byId("language");
// If the server hosts a list, open on "You guess", since pupils come to play that list.
const firstMode = home.hosts_list && home.secrets ? "play" : home.modes[0];
let session; // the state of the language on screen; null while that language is being prepared
let shownLanguage;
let leaving = new AbortController(); // aborted to end the session when the language changes

const modeInAddress = () => home.modes.find((mode) => location.hash === `#/${mode}`) ?? firstMode;
const addressOf = (language) => `?${new URLSearchParams({ language })}${location.hash}`;

function showMode() {
  const chosen = modeInAddress();
  for (const mode of Object.keys(STARTS)) {
    byId(mode).hidden = mode !== chosen || !session;
    const tab = { hidden: !home.modes.includes(mode), ariaSelected: String(mode === chosen), tabIndex: mode === chosen ? 0 : -1 };
    Object.assign(byId(`tab-${mode}`), tab);
  }
  if (session?.unstarted.delete(chosen)) STARTS[chosen](session);
  else if (session) byId(chosen).dispatchEvent(new Event("shown"));
}

function selectMode(mode) {
  byId("address-error").textContent = "";
  if (mode !== modeInAddress()) history.pushState(null, "", `#/${mode}`);
  showMode();
}

home.modes.forEach((mode, index) => {
  byId(`tab-${mode}`).onclick = () => selectMode(mode);
  byId(`tab-${mode}`).onkeydown = ({ key, altKey, metaKey }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step || altKey || metaKey) return; // Alt or Meta + arrow is Back or Forward
    const next = home.modes.at((index + step) % home.modes.length);
    byId(`tab-${next}`).focus();
    selectMode(next);
  };
});

async function showLanguage() {
  const asked = new URLSearchParams(location.search).get("language") || home.language;
  if (asked === shownLanguage) return;
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  menu.value = shownLanguage = asked;
  try {
    const info = asked === home.language ? home : await prepare(asked, signal);
    menu.value = shownLanguage = info.language; // the server maps "DE" and "German" to de
    if (asked !== shownLanguage) history.replaceState(null, "", addressOf(shownLanguage));
    openSession(info, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Refusal)) throw error;
    history.replaceState(null, "", location.pathname + location.hash);
    const unknown = `There is no language “${asked.slice(0, 40)}”, so this is ${home.languages[home.language]}. The menu has the others.`;
    byId("address-error").textContent = menu.hidden || Object.hasOwn(home.languages, asked) ? error.message : unknown;
    showLanguage();
  }
}

async function prepare(language, signal) {
  session = null;
  showMode();
  byId("preparing-name").textContent = home.languages[language] ?? "the language";
  byId("preparing").hidden = false;
  await handsAtRest(); // skip the languages that the arrow keys merely step through
  return call(`info?${new URLSearchParams({ language })}`, undefined, { signal, excuse: STILL_PREPARING });
}

function openSession(info, signal) {
  // Send null for the server's default language, because a restart may change which one that is.
  const language = info.language === home.language ? null : info.language;
  const ask = (route, body, options) => call(route, { ...body, language }, { signal, ...options });
  session = { info, language, ask, signal, unstarted: new Set(home.modes) };
  const size = info.lesson ? `${info.secrets} to guess` : info.words && `${info.words.toLocaleString("en")} listed words`;
  byId("about").textContent = `hangman ${info.version} ·${size ? ` ${size} ·` : ""}`;
  byId("preparing").hidden = true;
  showMode();
}

// Decide whether a key goes to the language menu or to the game. On a closed <select>, each letter
// or arrow selects a language at once, so keys stay with the menu until Enter or Escape
// (`searching`). After the dropdown has been open (`opened`), keys go to the game. That cannot wait
// for "change", because picking the same language again fires no event.
let searching = false, opened = false;
const listIsOpen = () => CSS.supports("selector(:open)") && menu.matches(":open");

menu.onblur = () => (searching = opened = false);
menu.onpointerdown = () => ([searching, opened] = [false, true]);
menu.onkeydown = (event) => {
  if (listIsOpen() || event.key === "Tab") return;
  if (event.key === "Escape" || (event.key === "Enter" && (searching || opened))) {
    event.preventDefault();
    focusHome();
  } else if (opened) {
    if (event.key.length === 1) focusHome();
  } else {
    opened = ["Enter", "F4"].includes(event.key) || (event.key === " " && !searching) || event.altKey;
    searching = !opened;
  }
};
menu.onchange = () => {
  byId("address-error").textContent = "";
  if (menu.value !== shownLanguage) history.pushState(null, "", addressOf(menu.value));
  showLanguage();
  if (!searching) focusHome();
};

const names = Object.entries(home.languages).sort((a, b) => a[1].localeCompare(b[1]));
menu.append(...names.map(([value, name]) => element("option", { value }, name)));
menu.hidden = names.length < 2;
showLanguage();
addEventListener("popstate", () => {
  showLanguage();
  showMode();
  focusHome();
});
