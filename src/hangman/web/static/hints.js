// Hints for a board, as it is typed.
import { Refusal, call, complain } from "./api.js";
import { byId, drawThoughts, element, percent } from "./view.js";

const PAUSE = 80; // milliseconds without a key before the server is asked

export function startHints(info) {
  const [board, misses] = [byId("hints-board"), byId("hints-misses")];
  let timer, latest = 0;

  async function update() {
    const turn = ++latest;
    if (!board.value.trim()) return say("Type a board", "A space or a / parts the words of a phrase.");
    try {
      const hint = await call("hint", { pattern: board.value, guessed: misses.value });
      if (turn === latest) draw(hint);
    } catch (error) {
      if (!(error instanceof Refusal)) complain(error);
      else if (turn === latest) say("No hint", error.message);
    }
  }

  function say(title, note, results = false) {
    byId("hints-guess").textContent = title;
    byId("hints-note").textContent = note;
    byId("hints-results").hidden = !results;
  }

  function draw(hint) {
    const chance = hint.letters[0][1];
    const shown = [...info.alphabet].find((letter) => hint.board.includes(letter) && misses.value.toLowerCase().includes(letter));
    const notes = [
      `Its chance is ${percent(chance)}.`,
      hint.letters.some(([, other]) => other > chance + 0.005) && "Another letter is likelier, but this one wins more games.",
      shown && `“${shown}” is on the board, so it counts as a hit and not as a miss.`,
    ];
    say(`Guess “${hint.guess}”`, notes.filter(Boolean).join(" "), true);
    drawThoughts(byId("hints-letters"), byId("hints-words"), hint);
    drawHeat(hint, [...info.alphabet]);
  }

  board.oninput = misses.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(update, PAUSE);
  };
  board.value ||= "_____";
  update();
}

function drawHeat(hint, alphabet) {
  const open = new Map(hint.letters);
  const headings = alphabet.map((letter) => element("th", { scope: "col", className: open.has(letter) ? "" : "tried" }, letter));
  const rows = [...hint.board].map((shown, slot) => {
    const cells = alphabet.map((letter) => cell(hint.slots[slot][letter] ?? Number(letter === shown)));
    return element("tr", {}, element("th", { scope: "row" }, `${slot + 1} ${shown}`), ...cells);
  });
  byId("hints-heat").replaceChildren(element("tr", {}, element("th", { ariaLabel: "Slot" }), ...headings), ...rows);
}

function cell(chance) {
  const heat = Math.sqrt(chance); // most chances are small, and would all look alike
  const node = element("td", { className: heat > 0.65 ? "hot" : "" }, chance >= 0.02 ? Math.round(100 * chance) : "");
  node.style.setProperty("--heat", `${100 * heat}%`);
  return node;
}
