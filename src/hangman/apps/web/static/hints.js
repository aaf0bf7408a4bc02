// The "Hints" mode: it shows a hint for a board, and updates the hint as the visitor types.
import { setHome } from "./input.js";
import { inThisTab } from "./memory.js";
import { drawThoughts, drawWarnings, prepareClueField, reason, waitingFor } from "./thoughts.js";
import { byId, count, direction, drawBusy, element, letterSlots, named, percent } from "./view.js";

// Debounce delays in milliseconds. A request with a clue costs the server more, so it waits longer.
const [PAUSE, PAUSE_WITH_CLUE] = [80, 600];
const TURN = 2500; // milliseconds after which another miss belongs to a new turn, and costs a life

export function startHints({ info, ask, signal }) {
  const [panel, board, misses, lives, clue] = ["hints", "hints-board", "hints-misses", "hints-lives", "hints-clue"].map(byId);
  // All languages share the saved fields, because people type a board and then choose its language.
  const saved = inThisTab("hints");
  // `own` is set when the player types a number of lives, which overrides the server's default:
  // - `left` is the number typed.
  // - `start` is `left` plus the misses at that point. It is unset until the server counts them.
  // - `board` and `misses` are those fields' text, used to detect the start of a different game.
  //   `boardOfMisses` is the board as it was when the misses last changed.
  // - `awaitsMisses` is true if `left` was typed before any miss. The first misses entered are then
  //   not subtracted from `left`, so that the two fields can be filled in either order. `missTime`
  //   is when the last of those was typed.
  let own = saved.read()?.own;
  let isTyping = false; // true while the lives field is being edited, so it is not overwritten
  let timer, shown, request;

  function changed() {
    save();
    cancel();
    if (isSameGame() && !isAllowed(own.left)) return show("No hint", `The lives left must be a whole number from 1 to ${lives.max}.`);
    if (!board.value.trim()) return show("Type a board", "Write _ for a blank, and a space or a / between the words of a phrase.");
    drawBusy(panel, true, waitingFor(clue.value.trim()).task); // the hint on screen is stale
    timer = setTimeout(update, clue.value.trim() ? PAUSE_WITH_CLUE : PAUSE);
  }

  const save = () => saved.write({ board: board.value, misses: misses.value, clue: clue.value, own });
  const isAllowed = (number) => Number.isInteger(number) && number >= 1 && number <= lives.max;

  /** Whether the typed lives still apply. They survive a corrected typo, but not a new game. */
  const isSameGame = () => own && isAlike(own.board, board.value) && (!own.misses || keepsMisses());

  /** Whether some earlier miss is still there, or the misses alone were corrected. */
  const keepsMisses = () => [...lettersOn(own.misses)].some((letter) => lettersOn(misses.value).has(letter)) || (misses.value.trim() && board.value === own.boardOfMisses);

  /**
   * Update `own` from the fields, or clear it if they hold a different game. This runs on "change"
   * and not on each key, because a half-typed board would look like a different game.
   */
  function noteGame() {
    if (!own || !board.value.trim()) return;
    if (!isSameGame()) own = undefined;
    else {
      const hasGoneOn = own.board && lettersOn(board.value).size > lettersOn(own.board).size;
      if (own.awaitsMisses && hasGoneOn && !misses.value.trim()) own.start = own.left;
      if (own.misses !== misses.value.trim()) own.boardOfMisses = board.value;
      Object.assign(own, { board: board.value, misses: misses.value.trim() });
      own.awaitsMisses &&= !hasGoneOn && !own.misses;
    }
    save();
  }

  function cancel() {
    clearTimeout(timer);
    request?.abort();
  }

  async function update() {
    const { signal } = (request = new AbortController());
    const body = { pattern: board.value, guessed: misses.value, clue: clue.value.trim() || undefined };
    if (isSameGame()) Object.assign(body, own.start ? { starting_lives: own.start } : { lives: own.left });
    try {
      const hint = await ask("hint", body, { signal, excuse: waitingFor(body.clue).excuse });
      if (body.lives && own) own.start = body.lives + hint.misses;
      save();
      if (hint.lives) show(`Guess ${named(hint.guess)}`, explain(hint), hint);
      else show("The game is lost", `${count(hint.misses, "miss leaves", "misses leave")} no lives. If your game goes on, set the lives left.`, hint);
    } catch (error) {
      if (!signal.aborted) show("No hint", error.message);
    }
  }

  function explain(hint) {
    // Skip entries as long as the board: they may be whole-word guesses and not missed letters.
    const typed = misses.value.toLocaleLowerCase(info.language ?? "en").split(/[\s,]+/).filter((part) => [...part].length !== [...hint.board].length);
    const hit = [...info.alphabet].find((letter) => hint.board.includes(letter) && typed.join("").includes(letter));
    const both = hit && `“${hit}” is on the board, so it counts as a hit and not as a miss.`;
    const odds = `Its chance is ${percent(hint.letters[0][1])}, with ${count(hint.lives, "life", "lives")} left.`;
    return [odds, reason(hint), both].filter(Boolean).join(" ");
  }

  /** Return a warning if the misses were read as letters but could be one whole-word guess. */
  function noteOnLoneRun(hint) {
    const run = misses.value.trim();
    const couldBeCall = /^[\p{L}\p{M}]{3,}$/u.test(run) && [...run].length === [...hint.board].length && hint.misses > 1;
    return couldBeCall ? [`“${run}” was read as single letters. If it was one guess of the whole word, put a comma after it.`] : [];
  }

  /** If a warning suggests another language, add where to find the language menu. */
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
    drawWarnings("hints", hint && [...hint.warnings.map(withPointer), ...noteOnLoneRun(hint)]);
    byId("hints-results").hidden = !hint;
    if (hint) drawThoughts("hints", hint);
    fitHeat();
  }

  function drawLives() {
    const left = shown?.lives ?? (isSameGame() ? own.left : info.lives);
    if (isTyping || (isSameGame() && !isAllowed(own.left)) || lives.value === String(left)) return;
    lives.value = left;
    if (document.activeElement === lives) lives.select(); // so typing still replaces the value
  }

  const fitHeat = () => shown && !panel.hidden && drawHeat(shown, [...info.alphabet]);
  const resizing = new ResizeObserver(() => requestAnimationFrame(fitHeat));
  resizing.observe(panel);
  signal.addEventListener("abort", () => {
    cancel();
    resizing.disconnect();
  });

  board.oninput = clue.oninput = changed;
  misses.oninput = ({ timeStamp }) => {
    if (own?.awaitsMisses && timeStamp - own.missTime > TURN) own.awaitsMisses = false;
    if (own?.awaitsMisses) Object.assign(own, { start: undefined, missTime: timeStamp });
    changed();
  };
  board.onchange = misses.onchange = noteGame;
  lives.oninput = () => {
    const isSet = lives.value || lives.validity.badInput;
    own = isSet ? { left: lives.valueAsNumber, board: board.value, boardOfMisses: board.value, misses: misses.value.trim(), awaitsMisses: !misses.value.trim() } : undefined;
    isTyping = true;
    changed();
  };
  panel.onkeydown = ({ key, target }) => {
    if (key !== "Enter") return;
    changed();
    // On a touch screen, close the on-screen keyboard, which covers the hint.
    if (matchMedia("(pointer: coarse)").matches) target.blur();
  };
  lives.onblur = () => {
    isTyping = false;
    if (!own) drawLives();
  };
  lives.onfocus = () => lives.select();
  board.dir = misses.dir = direction(info.alphabet);
  prepareClueField(clue, info);
  for (const [name, field] of Object.entries({ board, misses, clue })) field.value = saved.read()?.[name] ?? field.value;
  show("", "");
  changed();
  setHome(panel, board);
}

const lettersOn = (board) => new Set(board.toLowerCase().match(/\p{L}/gu));

/** Whether the board `later` could be `earlier` with blanks filled in, or with one typo fixed. */
function isAlike(earlier, later) {
  const [before, after] = [earlier, later].map((text) => [...text.replace(/\s/g, "")].length);
  const [had, has] = [earlier, later].map(lettersOn);
  const lost = [...had].filter((letter) => !has.has(letter)).length;
  const slips = lost + Math.abs(before - after);
  return !before || !after || (slips <= 1 && (has.size > 0 || !had.size));
}

// The heat map has a row for each slot and a column for each letter, and is as wide as its card.
const LABEL = 40; // the width in pixels of the label column at either end
const NUMBERED = 22; // the minimum column width that fits a percentage
const NARROWEST = 7; // the minimum column width that fits a letter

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
  const heat = Math.sqrt(chance); // on a linear scale, the many small probabilities look alike
  const figure = chance >= 0.02 && !compact ? Math.round(100 * chance) : "";
  const node = element("td", { className: heat > 0.7 ? "hot" : "", title: `${letter} ${percent(chance)}` }, figure);
  node.style.setProperty("--heat", `${100 * heat}%`);
  return node;
}

function best(chances) {
  const [top] = Object.entries(chances).sort((a, b) => b[1] - a[1]);
  return element("td", { className: "best" }, ...(top ? [element("bdi", {}, top[0]), ` ${Math.round(100 * top[1])}`] : []));
}
