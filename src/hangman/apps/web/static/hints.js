// Hints for a board, as it is typed.
import { setHome } from "./input.js";
import { inThisTab } from "./memory.js";
import { drawThoughts, drawWarnings, prepareClueField, reason, waitingFor } from "./thoughts.js";
import { byId, count, direction, drawBusy, element, letterSlots, named, percent } from "./view.js";

// Milliseconds without a key before the server is asked. With a clue, each request costs it more.
const [PAUSE, PAUSE_WITH_CLUE] = [80, 600];

export function startHints({ info, ask, signal }) {
  const [panel, board, misses, lives, clue] = ["hints", "hints-board", "hints-misses", "hints-lives", "hints-clue"].map(byId);
  const saved = inThisTab("hints"); // not by language: people type a board, and then choose one
  let ownLives = saved.read()?.ownLives; // { start, board, misses }, once the player has set them for a game
  let typedLives; // until the server has counted the misses, and so tells the starting lives
  let timer, shown, request;

  function changed() {
    save();
    cancel();
    if (typedLives !== undefined && isSameGame() && !lives.validity.valid) return show("No hint", `The lives left must be a whole number from 1 to ${lives.max}.`);
    if (!board.value.trim()) return show("Type a board", "Write _ for a blank, and a space or a / between the words of a phrase.");
    drawBusy(panel, true, waitingFor(clue.value.trim()).task); // what shows is now out of date
    timer = setTimeout(update, clue.value.trim() ? PAUSE_WITH_CLUE : PAUSE);
  }

  const save = () => saved.write({ board: board.value, misses: misses.value, clue: clue.value, ownLives });

  /** Lives that were set for one game do not carry over to the next. */
  const isSameGame = () => ownLives && goesOn(ownLives.board, board.value) && (misses.value.trim() || !ownLives.misses);
  const startingLives = () => (isSameGame() ? ownLives.start : undefined);

  /** A board that is still being typed is no game yet, so this waits until a field is left. */
  function noteGame() {
    if (isSameGame()) Object.assign(ownLives, { board: board.value, misses: misses.value.trim() });
    else ownLives = typedLives = undefined;
    save();
  }

  function cancel() {
    clearTimeout(timer);
    request?.abort();
  }

  async function update() {
    const { signal } = (request = new AbortController());
    const body = { pattern: board.value, guessed: misses.value, clue: clue.value.trim() || undefined };
    Object.assign(body, typedLives !== undefined && isSameGame() ? { lives: typedLives } : { starting_lives: startingLives() });
    try {
      const hint = await ask("hint", body, { signal, excuse: waitingFor(body.clue).excuse });
      if (body.lives) ownLives = { ...ownLives, start: body.lives + hint.misses };
      typedLives = undefined;
      save();
      if (hint.lives) show(`Guess ${named(hint.guess)}`, explain(hint), hint);
      else show("The game is lost", `${count(hint.misses, "miss leaves", "misses leave")} no lives. If your game goes on, set the lives left.`, hint);
    } catch (error) {
      if (!signal.aborted) show("No hint", error.message);
    }
  }

  function explain(hint) {
    // What is as long as the board is a wrong call of the whole word, and no run of misses.
    const typed = misses.value.toLocaleLowerCase(info.language ?? "en").split(/[\s,]+/).filter((part) => [...part].length !== [...hint.board].length);
    const hit = [...info.alphabet].find((letter) => hint.board.includes(letter) && typed.join("").includes(letter));
    const both = hit && `“${hit}” is on the board, so it counts as a hit and not as a miss.`;
    const odds = `Its chance is ${percent(hint.letters[0][1])}, with ${count(hint.lives, "life", "lives")} left.`;
    return [odds, reason(hint), both].filter(Boolean).join(" ");
  }

  /** Where the server advises another language, the page can say where to choose it. */
  function withPointer(warning) {
    const pointer = warning.includes("another language") && !byId("language").hidden;
    return pointer ? `${warning} The language menu is at the top.` : warning;
  }

  function show(title, note, hint) {
    shown = hint;
    drawBusy(panel, false);
    byId("hints-guess").textContent = title;
    byId("hints-note").textContent = note;
    drawLives();
    drawWarnings("hints", hint?.warnings.map(withPointer));
    byId("hints-results").hidden = !hint;
    if (hint) drawThoughts("hints", hint);
    fitHeat();
  }

  function drawLives() {
    const isBeingTyped = document.activeElement === lives || typedLives !== undefined;
    if (!isBeingTyped) lives.value = shown?.lives ?? startingLives() ?? info.lives;
  }

  const fitHeat = () => shown && !panel.hidden && drawHeat(shown, [...info.alphabet]);
  const resizing = new ResizeObserver(() => requestAnimationFrame(fitHeat));
  resizing.observe(panel);
  signal.addEventListener("abort", () => {
    cancel();
    resizing.disconnect();
  });

  misses.oninput = clue.oninput = changed;
  board.oninput = () => {
    if (!board.value.trim()) ownLives = typedLives = undefined;
    changed();
  };
  board.onchange = misses.onchange = noteGame;
  lives.oninput = () => {
    typedLives = lives.value || lives.validity.badInput ? lives.valueAsNumber : undefined;
    ownLives = { board: board.value, misses: misses.value.trim() };
    changed();
  };
  panel.onkeydown = ({ key, target }) => {
    if (key !== "Enter") return;
    changed();
    if (matchMedia("(pointer: coarse)").matches) target.blur(); // the system's keyboard covers the hint
  };
  lives.onblur = drawLives;
  lives.onfocus = () => lives.select();
  board.dir = misses.dir = direction(info.alphabet);
  prepareClueField(clue, info);
  for (const [name, field] of Object.entries({ board, misses, clue })) field.value = saved.read()?.[name] ?? field.value;
  show("", "");
  changed();
  setHome(panel, board);
}

/** Whether `later` is the board `earlier` with no more than some blanks filled in. */
function goesOn(earlier, later) {
  const [before, after] = [earlier, later].map((text) => [...text.toLowerCase().replace(/\s/g, "")]);
  return !before.length || (before.length === after.length && before.every((slot, at) => slot === after[at] || !/\p{L}/u.test(slot)));
}

// The heat map has a row for each slot and a column for each letter, and is as wide as its card.
const LABEL = 40; // pixels, for the column at either end
const NUMBERED = 22; // the narrowest column that can hold a figure
const NARROWEST = 7; // and a letter

function drawHeat(hint, alphabet) {
  const table = byId("hints-heat");
  const board = [...hint.board];
  const slots = letterSlots(hint.board);
  const chanceOf = (letter, slot) => hint.slots[slot][letter] ?? Number(letter === board[slot]);
  const width = table.parentElement.clientWidth;
  const compact = width - LABEL < NUMBERED * alphabet.length;
  const peak = (letter) => Math.max(...slots.map((slot) => chanceOf(letter, slot)));
  const fitting = alphabet.toSorted((a, b) => peak(b) - peak(a)).slice(0, Math.max(1, (width - 2 * LABEL) / NARROWEST));
  const letters = alphabet.filter((letter) => fitting.includes(letter));

  const open = new Map(hint.letters);
  const headings = letters.map((letter) => element("th", { scope: "col", className: open.has(letter) ? "" : "tried" }, letter));
  const rows = slots.map((slot, index) => {
    const label = element("th", { scope: "row" }, element("small", {}, index + 1), ` ${board[slot]}`);
    const cells = letters.map((letter) => cell(letter, chanceOf(letter, slot), compact));
    const opensWord = index > 0 && slots[index - 1] < slot - 1;
    return element("tr", { className: opensWord ? "opens" : "" }, label, ...cells, ...(compact ? [best(hint.slots[slot])] : []));
  });
  const corner = (ariaLabel) => element("th", { className: "corner", ariaLabel });
  table.classList.toggle("compact", compact);
  table.replaceChildren(element("tr", {}, corner("Slot"), ...headings, ...(compact ? [corner("Likeliest")] : [])), ...rows);
  const omitted = alphabet.length - letters.length;
  byId("hints-omitted").textContent = omitted ? `The ${omitted} least likely letters are left out.` : "";
}

function cell(letter, chance, compact) {
  const heat = Math.sqrt(chance); // most chances are small, and would all look alike
  const figure = chance >= 0.02 && !compact ? Math.round(100 * chance) : "";
  const node = element("td", { className: heat > 0.7 ? "hot" : "", title: `${letter} ${percent(chance)}` }, figure);
  node.style.setProperty("--heat", `${100 * heat}%`);
  return node;
}

function best(chances) {
  const [top] = Object.entries(chances).sort((a, b) => b[1] - a[1]);
  return element("td", { className: "best" }, ...(top ? [element("bdi", {}, top[0]), ` ${Math.round(100 * top[1])}`] : []));
}
