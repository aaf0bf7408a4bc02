// The tabs. The address keeps the mode, so that it can be linked to.
import { call, complain } from "./api.js";
import { startGuess } from "./guess.js";
import { startHints } from "./hints.js";
import { startRace } from "./race.js";
import { byId } from "./view.js";

const MODES = ["guess", "hints", "race"];

function select(chosen) {
  for (const mode of MODES) {
    byId(mode).hidden = mode !== chosen;
    Object.assign(byId(`tab-${mode}`), { ariaSelected: String(mode === chosen), tabIndex: mode === chosen ? 0 : -1 });
  }
  history.replaceState(null, "", `#/${chosen}`);
}

const followAddress = () => select(MODES.find((mode) => location.hash === `#/${mode}`) ?? MODES[0]);

MODES.forEach((mode, index) => {
  byId(`tab-${mode}`).onclick = () => select(mode);
  byId(`tab-${mode}`).onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = MODES.at((index + step) % MODES.length);
    select(next);
    byId(`tab-${next}`).focus();
  };
});

call("info").then((info) => {
  byId("about").textContent = `hangman ${info.version} · ${info.words.toLocaleString("en")} listed words`;
  for (const start of [startGuess, startHints, startRace]) start(info);
  addEventListener("hashchange", followAddress);
  followAddress();
}, complain);
