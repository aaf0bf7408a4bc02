// Hints for a board, as it is typed.
import { setHome } from "./focus.js";
import { drawHeat } from "./heat.js";
import { inThisTab } from "./memory.js";
import { drawThoughts, drawWarnings, prepareClueField, reason, waitingFor } from "./thoughts.js";
import { byId, count, direction, drawBusy, named, percent } from "./view.js";

// Milliseconds without a key before the server is asked. With a clue, each request costs it more.
const [PAUSE, PAUSE_WITH_CLUE] = [80, 600];

export function startHints({ info, ask, signal }) {
  const [panel, board, misses, lives, clue] = ["hints", "hints-board", "hints-misses", "hints-lives", "hints-clue"].map(byId);
  const saved = inThisTab("hints"); // not by language: people type a board, and then choose one
  let startingLives = saved.read()?.startingLives; // unset while the game has the server's number
  let typedLives; // until the server has counted the misses, and so tells the starting lives
  let timer, shown, request;

  function changed() {
    save();
    cancel();
    if (!board.value.trim()) return show("Type a board", "Write _ for a blank, and a space or a / between the words of a phrase.");
    drawBusy(panel, true, waitingFor(clue.value.trim()).task); // what shows is now out of date
    timer = setTimeout(update, clue.value.trim() ? PAUSE_WITH_CLUE : PAUSE);
  }

  const save = () => saved.write({ board: board.value, misses: misses.value, clue: clue.value, startingLives });

  function cancel() {
    clearTimeout(timer);
    request?.abort();
  }

  async function update() {
    const { signal } = (request = new AbortController());
    const body = { pattern: board.value, guessed: misses.value, clue: clue.value.trim() || undefined };
    Object.assign(body, typedLives !== undefined ? { lives: typedLives } : { starting_lives: startingLives });
    try {
      const hint = await ask("hint", body, { signal, excuse: waitingFor(body.clue).excuse });
      if (typedLives) [startingLives, typedLives] = [typedLives + hint.misses, undefined];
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
    if (!isBeingTyped) lives.value = shown?.lives ?? startingLives ?? info.lives;
  }

  const fitHeat = () => shown && !panel.hidden && drawHeat(shown, [...info.alphabet]);
  const resizing = new ResizeObserver(() => requestAnimationFrame(fitHeat));
  resizing.observe(panel);
  signal.addEventListener("abort", () => {
    cancel();
    resizing.disconnect();
  });

  board.oninput = misses.oninput = clue.oninput = changed;
  lives.oninput = () => {
    typedLives = lives.value ? Math.trunc(lives.valueAsNumber) : undefined;
    startingLives = undefined;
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
