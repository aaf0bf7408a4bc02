// The keyboard on screen. It is one stop for Tab, and the arrows move within it.
import { element } from "./view.js";

/** Fills `holder` with a key for each letter. Each calls `press(letter)`. */
export function buildKeyboard(holder, info, press) {
  const letters = [...info.keyboard];
  const keys = letters.map((letter) => element("button", { onclick: () => press(letter) }, letter));
  let stop = 0; // the key that Tab reaches

  holder.replaceChildren(...keys);
  holder.onkeydown = (event) => {
    const [forward, row] = [holder.dir === "rtl" ? -1 : 1, keys.filter((key) => key.offsetTop === keys[0].offsetTop).length];
    const step = { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: row, ArrowUp: -row }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    keys[stop].tabIndex = -1;
    stop = Math.max(0, Math.min(keys.length - 1, keys.indexOf(event.target) + step));
    keys[stop].tabIndex = 0;
    keys[stop].focus();
  };

  return {
    /** `stateOf(letter)` is hit, miss, waiting, hinted or "". */
    draw(stateOf, playing) {
      keys.forEach((key, index) => {
        const state = stateOf(letters[index]);
        key.className = state;
        key.ariaLabel = `${letters[index]} ${state}`.trim();
        key.ariaDisabled = String(!playing || !["", "hinted"].includes(state)); // a truly disabled button would drop the focus
        key.tabIndex = playing && index === stop ? 0 : -1;
      });
    },
    /** The letter that a real key plays, if any: itself in lower case, or else its base letter. */
    letterOf(key) {
      const lower = key.toLocaleLowerCase(info.language ?? "en");
      const base = lower.normalize("NFD").replace(/\p{M}/gu, "").toUpperCase().toLowerCase();
      return [lower, base].find((letter) => letters.includes(letter));
    },
  };
}
