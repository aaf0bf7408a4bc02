// Renders a hint: the letters' probabilities, the win probabilities and the likeliest words.
import { byId, element, percent } from "./view.js";

const ROWS = 6;
const LEVEL = 0.03; // win probabilities closer than this are within their estimation error

/** Fill the lists `${mode}-letters`, `${mode}-wins` and `${mode}-words`. */
export function drawThoughts(mode, hint) {
  const letterBar = ([letter, chance]) => bar(letter, chance, letter === hint.guess ? "best" : "");
  const wordBar = (word, rank) =>
    hint.listed[rank]
      ? bar(word, hint.word_chances[rank], rank ? "" : "best")
      : bar(word, hint.word_chances[rank], "invented", " ", element("small", { title: "A spelling that is in no word list" }, "invented"));
  fill(`${mode}-letters`, hint.letters.map(letterBar));
  fill(`${mode}-wins`, hint.wins.map(letterBar));
  fill(`${mode}-words`, hint.words.map(wordBar));
}

export function drawWarnings(mode, warnings = []) {
  byId(`${mode}-warnings`).replaceChildren(...warnings.map((warning) => element("li", {}, warning)));
}

/** Return the busy label (`task`) and the slow-request message (`excuse`), or {} for no clue. */
export function waitingFor(clue) {
  if (!clue) return {};
  return { task: "Reading the clue…", excuse: "Still reading the clue. The first one can take half a minute." };
}

export function prepareClueField(field, info) {
  field.placeholder = info.takes_clues ? "e.g. Animals" : "unavailable";
}

/** Return a sentence on why the guess is not the likeliest letter, or "" if there is none. */
export function reason(hint) {
  const [likeliest, most] = hint.letters.reduce((best, each) => (each[1] > best[1] ? each : best));
  if (percent(most) === percent(hint.letters[0][1])) return "";
  const wins = new Map(hint.wins);
  const [ours, theirs] = [wins.get(hint.guess), wins.get(likeliest)];
  const opening = `“${likeliest}” is likelier, but`;
  if (theirs === undefined) return hint.words[0]?.includes(hint.guess) ? `${opening} “${hint.guess}” is in the likeliest word.` : "";
  if (ours - theirs < LEVEL) return `${opening} “${hint.guess}” wins about as often.`;
  return `${opening} “${hint.guess}” wins more games: ${percent(ours)} against ${percent(theirs)}.`;
}

function fill(id, rows) {
  byId(id).replaceChildren(...rows.slice(0, ROWS));
  byId(id).closest(".card").hidden = !rows.length;
}

function bar(text, chance, className, ...tags) {
  const length = element("i");
  length.style.width = `${100 * chance}%`;
  const name = element("div", {}, element("b", { dir: "auto" }, text), ...tags);
  return element("li", { className }, name, length, element("span", {}, percent(chance)));
}
