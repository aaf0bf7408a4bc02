// The "It guesses" mode: the visitor thinks of a word, and answers the guesser's questions.
import { focusHome, handsAtRest, onKey, setHome } from "./input.js";
import { keptGames } from "./memory.js";
import { drawThoughts, drawWarnings, prepareClueField, reason, waitingFor } from "./thoughts.js";
import { byId, count, direction, drawBoard, drawBusy, drawClue, drawGallows, element, holdHeight, letterSlots, named, percent, reveal, wordOrPhrase } from "./view.js";

const DIGIT_PAUSE = 1000; // milliseconds after which a digit begins a new number

export function startGuess({ info, ask, signal }) {
  const [panel, board, answerButton, undoButton] = ["guess", "guess-board", "guess-answer", "guess-undo"].map(byId);
  const gallows = panel.querySelector(".gallows");
  const kept = keptGames(`guess ${info.language ?? ""}`, ({ answers }) => answers.length);
  let game; // { shape, clue, answers, marked }: enough to restore the game after a reload
  let turn; // the reply of /api/turn for `game`
  let typed; // { number, time }: the slot number being typed, and the time of its last digit
  let busy = false;
  let undos = 0; // the number of Undo presses not yet applied

  /**
   * Fetch the next question for the game `next`, store the game with `keep`, and render it.
   * Input is ignored meanwhile, because it would answer a question that the visitor has not seen.
   */
  async function move(next, keep = kept.update) {
    if (busy) return;
    const { shape, clue, answers } = next;
    const { task, excuse } = waitingFor(clue);
    setBusy(true, task);
    byId("guess-error").textContent = "";
    try {
      const reply = await ask("turn", { shape, clue, answers }, { excuse });
      await handsAtRest();
      signal.throwIfAborted();
      [game, turn, typed] = [{ marked: [], ...next }, reply, undefined];
      keep(game);
      draw();
    } catch (error) {
      if (signal.aborted) return;
      if (!game) askForLength();
      byId("guess-error").textContent = error.message;
    }
    setBusy(false);
  }

  function setBusy(value, task) {
    busy = value;
    drawBusy(panel, busy, task);
    // Use aria-disabled, because a button with `disabled` would lose the focus.
    for (const button of panel.querySelectorAll(".row button")) button.ariaDisabled = String(busy);
    undoButton.ariaDisabled = String(!game?.answers.length || (busy && !undos));
  }

  function draw() {
    const { hint } = turn;
    const isNewGame = byId("guess-game").hidden;
    byId("guess-start").hidden = true;
    byId("guess-game").hidden = false;
    byId("guess-thoughts").hidden = byId("guess-keys").hidden = !hint;
    answerButton.style.visibility = hint ? "" : "hidden"; // keep its space, so Undo stays put
    byId("guess-back").hidden = !kept.earlier();
    byId("guess-new").classList.toggle("primary", !hint);
    [byId("guess-question").textContent, byId("guess-note").textContent] = wording();
    byId("guess-lives").textContent =
      `${count(turn.lives, "life", "lives")} left` + (turn.misses && ` · missed ${[...turn.misses].join(" ")}`);
    byId("guess-long").hidden = letterSlots(turn.board).length < 10;
    drawClue(byId("guess-given"), game.clue);
    drawBoard(board, turn.board, slotButton);
    drawGallows(gallows, turn.lives, info.lives);
    drawWarnings("guess", hint?.warnings);
    if (hint) {
      drawThoughts("guess", hint);
      drawMarks();
      byId("guess-reason").textContent = reason(hint);
    }
    holdHeight(byId("guess-question").parentElement, isNewGame);
    // When the game ends, focus the heading, so that an extra key press cannot dismiss the result.
    setHome(panel, hint ? answerButton : byId("guess-question"));
    reveal(panel);
  }

  function wording() {
    const misses = count([...turn.misses].length, "miss", "misses");
    if (turn.status === "solved") return [`Your ${wordOrPhrase(turn.board)} is “${turn.board}”.`, `That took me ${misses}.`];
    if (turn.status === "stumped") return ["You win!", "I could not find it. If an answer was a slip, undo it."];
    const [letter, chance] = turn.hint.letters[0];
    return [`Is there ${named(letter)}?`, `I give it ${percent(chance)}. Mark each slot that holds it.`];
  }

  function slotButton(shown, slot) {
    const [open, number] = [shown === "_", letterSlots(turn.board).indexOf(slot) + 1];
    const properties = { className: "slot", disabled: !open || !turn.hint, ariaLabel: `Slot ${number}${open ? "" : `: ${shown}`}` };
    const button = element("button", properties, open ? "" : shown);
    Object.assign(button.dataset, { slot, number });
    button.onclick = () => {
      typed = undefined;
      toggle(slot);
    };
    return button;
  }

  function toggle(slot) {
    if (busy || !turn?.hint || [...turn.board][slot] !== "_") return;
    game.marked = game.marked.includes(slot) ? game.marked.filter((other) => other !== slot) : [...game.marked, slot];
    kept.update(game);
    drawMarks();
  }

  function drawMarks() {
    for (const button of board.querySelectorAll("button:enabled")) {
      const marked = game.marked.includes(Number(button.dataset.slot));
      button.ariaPressed = String(marked);
      button.textContent = marked ? turn.hint.guess : button.dataset.number;
    }
    answerButton.textContent = game.marked.length ? "Yes, there" : `No “${turn.hint.guess}”`;
  }

  /**
   * Toggle the slot whose number is being typed. Digits typed in quick succession form one number,
   * if the board has that slot. A lone 0 means slot 10.
   */
  function typeDigit(digit, time) {
    const slots = letterSlots(turn.board);
    const joins = typed && time - typed.time < DIGIT_PAUSE && 10 * typed.number + digit <= slots.length;
    if (joins) toggle(slots[typed.number - 1]);
    typed = { number: joins ? 10 * typed.number + digit : digit || 10, time };
    toggle(slots[typed.number - 1]);
    focusHome();
  }

  function askForLength() {
    game = turn = undefined;
    kept.replace(null);
    byId("guess-error").textContent = "";
    byId("guess-start").hidden = false;
    byId("guess-game").hidden = byId("guess-thoughts").hidden = true;
    byId("guess-back").hidden = !kept.earlier();
    drawGallows(gallows, info.lives, info.lives);
    setHome(panel, byId("guess-length"));
  }

  const moveTo = (answers) => move({ shape: game.shape, clue: game.clue, answers });
  const answer = () => turn?.hint && moveTo([...game.answers, { letter: turn.hint.guess, slots: game.marked }]);

  /** Take back the last answer. Unlike answers, Undo presses made during an undo are queued. */
  async function undo() {
    if (undos) return void undos++;
    if (busy) return;
    for (undos = 1; undos && game?.answers.length; ) {
      const taken = undos;
      await moveTo(game.answers.slice(0, -taken));
      undos -= taken;
    }
    undos = 0;
  }

  byId("guess-start").onsubmit = (event) => {
    event.preventDefault();
    move({ shape: byId("guess-length").value, clue: byId("guess-clue").value.trim() || undefined, answers: [] });
  };
  byId("guess-length").onfocus = ({ target }) => target.select();
  answerButton.onclick = answer;
  undoButton.onclick = undo;
  byId("guess-new").onclick = () => {
    if (busy) return;
    byId("guess-clue").value = ""; // the last word's clue would mislead
    askForLength();
  };
  byId("guess-back").onclick = () => move(kept.earlier(), kept.swap);
  onKey(panel, (event) => {
    const { key, target } = event;
    if (key === "Backspace" && turn) {
      focusHome();
      typed = undefined;
      if (game.marked.length) toggle(game.marked.at(-1));
      else undo();
    }
    if (busy || !turn?.hint) return;
    if (/^\d$/.test(key)) typeDigit(Number(key), event.timeStamp);
    if (typed && (key === " " || key === ",")) {
      event.preventDefault(); // between numbers, a space must not press the button
      typed.time = -Infinity;
    }
    if (key === "Enter" && (target === document.body || target.ariaPressed === "true")) {
      event.preventDefault();
      answer();
    }
  }, signal);

  board.dir = direction(info.alphabet);
  prepareClueField(byId("guess-clue"), info);
  byId("guess-accents").hidden = !info.alphabet.includes("e") || info.alphabet.includes("é");
  for (const part of ["start", "game", "thoughts", "back"]) byId(`guess-${part}`).hidden = true;
  drawGallows(gallows, info.lives, info.lives);
  setBusy(false);
  if (kept.current()) move(kept.current());
  else askForLength();
}
