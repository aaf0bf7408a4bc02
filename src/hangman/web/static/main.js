// The tabs. The address keeps the mode, so that it can be linked to.
import { focusHome } from "./focus.js";
import { startGuess } from "./guess.js";
import { startHints } from "./hints.js";
import { followLanguage } from "./language.js";
import { startPlay } from "./play.js";
import { startRace } from "./race.js";
import { call } from "./server.js";
import { byId } from "./view.js";

const STARTS = { guess: startGuess, play: startPlay, race: startRace, hints: startHints };
const MODES = Object.keys(STARTS);

let firstMode = MODES[0];
let session; // one language's time on screen; null while it is being prepared

const modeInAddress = () => MODES.find((mode) => location.hash === `#/${mode}`) ?? firstMode;

function showMode() {
  const chosen = modeInAddress();
  for (const mode of MODES) {
    byId(mode).hidden = mode !== chosen || !session;
    Object.assign(byId(`tab-${mode}`), { ariaSelected: String(mode === chosen), tabIndex: mode === chosen ? 0 : -1 });
  }
  if (session?.unstarted.delete(chosen)) STARTS[chosen](session);
}

/** `signal` ends the session, when the player chooses another language. */
function openSession(info, signal) {
  const ask = (route, body, options) => call(route, { ...body, language: info.language }, { signal, ...options });
  session = info && { info, ask, signal, unstarted: new Set(MODES) };
  if (info) byId("about").textContent = `hangman ${info.version} · ${info.words.toLocaleString("en")} listed words ·`;
  showMode();
}

function select(mode) {
  byId("address-error").textContent = "";
  if (mode !== modeInAddress()) history.pushState(null, "", `#/${mode}`);
  showMode();
}

MODES.forEach((mode, index) => {
  byId(`tab-${mode}`).onclick = () => select(mode);
  byId(`tab-${mode}`).onkeydown = ({ key, altKey, metaKey }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step || altKey || metaKey) return; // with either, the arrows are Back and Forward
    const next = MODES.at((index + step) % MODES.length);
    byId(`tab-${next}`).focus();
    select(next);
  };
});

const home = await call("info");
if (home.hosts_list) firstMode = "play"; // a teacher's pupils come to play the list
followLanguage(home, openSession);
addEventListener("popstate", () => {
  showMode();
  focusHome();
});
