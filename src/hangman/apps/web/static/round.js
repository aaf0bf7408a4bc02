// The modes in which the visitor guesses: "You guess", with hints on request, and "Race it".
import { focusHome, handsAtRest, onKey, setHome } from "./input.js";
import { keptGames, progressThrough } from "./memory.js";
import { byId, count, direction, drawBusy, drawClue, drawGallows, drawPlainBoard, element, holdHeight, named, reveal, wordOrPhrase } from "./view.js";

const VERDICTS = { you: "You win!", guesser: "The guesser wins.", draw: "A draw." };
const LIST_CHANGED = "The list has changed, so your last game cannot go on. This is a new one.";

// Both modes clone the same controls. A race has no Hint button.
for (const mode of ["play", "race"]) {
  const controls = byId("controls").content.cloneNode(true);
  for (const node of controls.querySelectorAll("[id]")) node.id = `${mode}-${node.id}`;
  byId(mode).firstElementChild.after(controls);
}
byId("race-hint").remove();

export function startPlay(session) {
  const { info } = session;
  const gallows = byId("play").querySelector(".gallows");

  // `game.hints` lists the turns (as counts of guesses made) at which a hint was requested.
  // Fetch a hint only if the current turn is one of them.
  const question = ({ guesses, hints }) => hints.includes(guesses.length) && ["round", { hint: true }];

  function draw(round, { hints }) {
    const { you, secret } = round;
    const calls = you.moves.filter(({ letter, hit }) => !hit && [...letter].length > 1).map(({ letter }) => letter);
    [byId("play-title").textContent, byId("play-note").textContent] = wording(round, hints.length);
    byId("play-lives").textContent = `${count(you.lives, "life", "lives")} left` + (calls.length ? ` · not ${calls.join(", ")}` : "");
    drawPlainBoard(byId("play-board"), you.board, secret ?? you.board);
    drawGallows(gallows, you.lives, info.lives);
  }

  function clear(title = "Guess the word") {
    byId("play-board").replaceChildren();
    [byId("play-title").textContent, byId("play-note").textContent, byId("play-lives").textContent] = [title, "", ""];
    drawGallows(gallows, info.lives, info.lives);
  }

  const amend = startRound("play", session, question, draw, clear);
  byId("play-hint").onclick = () => amend((game) => ({ ...game, hints: [...new Set([...game.hints, game.guesses.length])] }));
}

function wording({ you, secret, status, hint }, hints) {
  const kind = wordOrPhrase(you.board);
  if (status === "lost") return ["Out of lives", `The ${kind} was “${secret}”.`];
  if (status === "won") {
    const help = hints ? ` and ${count(hints, "hint", "hints")}` : "";
    return ["You win!", `You found “${secret}” with ${count(you.misses, "miss", "misses")}${help}.`];
  }
  return [`Guess the ${kind}`, hint ? `Try ${named(hint)}.` : lastMove(you) || "Pick a letter."];
}

export function startRace(session) {
  const { lives } = session.info;

  function draw({ you, secret, clue }, game, { guesser, winner, clue_shared } = {}) {
    const kind = wordOrPhrase(you.board);
    const rules = `The guesser plays the same ${kind}${clue && clue_shared === false ? ", without the clue," : ""} and hides what it finds.`;
    byId("race-title").textContent = VERDICTS[winner] ?? (secret ? "The guesser is still playing…" : "Fewer misses wins");
    byId("race-note").textContent = secret ? `The ${kind} was “${secret}”.` : lastMove(you) || rules;
    byId("race-lanes").hidden = false;
    byId("race-moves").hidden = !winner;
    drawLane("you", you, lives);
    drawLane("guesser", guesser ?? { board: you.board.replace(/[\p{L}\p{M}]/gu, "_"), lives, misses: 0, moves: [] }, lives);
    if (!guesser) byId("race-guesser").querySelector("p").textContent = clue && session.info.takes_clues ? "reading the clue…" : "getting ready…";
  }

  function clear(title = "Race the guesser") {
    byId("race-lanes").hidden = byId("race-moves").hidden = true;
    [byId("race-title").textContent, byId("race-note").textContent] = [title, ""];
  }

  startRound("race", session, () => ["race", {}], draw, clear);
}

function drawLane(player, lane, lives) {
  const card = byId(`race-${player}`);
  drawGallows(card.querySelector(".gallows"), lane.lives, lives);
  drawPlainBoard(card.querySelector(".board"), lane.board);
  card.querySelector("p").textContent = `${count(lane.misses, "miss", "misses")} of ${lives}`;
  const line = ({ letter, hit, board }) => element("li", { className: hit ? "hit" : "miss" }, `${letter} ${hit ? "✓" : "✗"} ${board}`);
  byId(`race-${player}-moves`).replaceChildren(...lane.moves.map(line));
}

/** Return a sentence on the last guess's outcome, or "" before the first guess. */
function lastMove({ moves }) {
  const move = moves.at(-1);
  if (!move) return "";
  if ([...move.letter].length > 1) return `It is not “${move.letter}”.`;
  return move.hit ? `Yes, it has ${named(move.letter)}.` : `No, it has no ${named(move.letter)}.`;
}

/**
 * Run the visitor's round for one mode. The visitor's moves never wait for the guesser.
 *
 * - `question(game)` is called after each move. It may return `[route, fields]` for a second
 *   request, which needs the guesser and runs in the background.
 * - `draw(reply, game, answer)` renders the round at once, and again when that request's `answer`
 *   arrives.
 * - `clear(title)` renders the panel with no round.
 *
 * Returns `amend(change)`, which queues a move other than a guess, such as asking for a hint.
 * `change` maps the current game to the next.
 */
function startRound(mode, { info, language, ask, signal }, question, draw, clear) {
  const panel = byId(mode);
  const part = (name) => byId(`${mode}-${name}`);
  const kept = keptGames(`${mode} ${language}`, ({ guesses }) => guesses.length);
  const progress = progressThrough(info);
  const keyboard = buildKeyboard(part("keys"), info, press);
  const callField = part("secret");
  let game; // { deck, number, guesses, hints }: enough to restore the game after a reload
  let reply; // the reply of /api/round for `game`
  let answer, asking; // the guesser's last answer, and the AbortController of its pending request
  let waiting = []; // the queue of unplayed guesses and changes, so that fast typing loses none
  let busy = false, opening = false;

  const isPlaying = () => reply && !reply.secret && !opening;
  const isCalling = () => !part("calling").hidden;
  const bodyOf = ({ deck, number, guesses }) => ({ deck, number, guesses });
  const fresh = (number) => ({ deck: info.deck, number, guesses: [], hints: [] });
  // In a lesson, the stored record is the source of truth, because the other mode or another tab
  // may have continued the same game.
  const latest = (own) => (info.lesson ? progress.recordOf(own.number)?.game ?? fresh(own.number) : own);
  // Whether a saved game is from this deck and, in a lesson, was last played in this mode.
  const isOurs = (own) => own?.deck === info.deck && (!info.lesson || progress.recordOf(own.number)?.mode === mode);

  /** Fetch the state of the game `next`, make it current, store it with `keep`, and render it. */
  async function show(next, keep = kept.update) {
    const round = await ask("round", bodyOf(next));
    round.secret = round.written;
    if (opening) await handsAtRest();
    signal.throwIfAborted();
    if (opening) answer = undefined;
    const result = round.secret && { secret: round.secret, won: round.status === "won", misses: round.you.misses };
    if (info.lesson || (result && !opening)) progress.save({ game: next, mode, ...result });
    [game, reply] = [next, round];
    keep(game);
    askGuesser();
    drawRound();
    if (reply.secret) reveal(panel);
  }

  /** Send the mode's background request for the current game, and cancel the previous one. */
  async function askGuesser() {
    asking?.abort();
    const [route, fields] = question(game) || [];
    asking = route && new AbortController();
    if (!route) return;
    const { signal } = asking;
    try {
      answer = await ask(route, { ...bodyOf(game), ...fields }, { signal, excuse: null });
      reply.hint = answer.hint;
    } catch (error) {
      if (signal.aborted) return;
      refused(error);
    }
    asking = undefined;
    drawRound();
  }

  function refused(error) {
    // 409 means that the list has changed. Reload, since the keyboard and rules may have too.
    if (error.cause === 409) location.reload();
    else part("error").textContent = error.message;
  }

  /** Run `first`, if given, and then play the queued moves in order. */
  async function work(first) {
    busy = true;
    drawControls();
    part("error").textContent = "";
    try {
      await first?.();
      opening = false;
      for (; waiting.length && !reply.secret; waiting.shift()) {
        const [[next], now] = [waiting, latest(game)];
        await show(typeof next === "string" ? { ...now, guesses: [...now.guesses, next] } : next(now));
      }
    } catch (error) {
      if (signal.aborted) return;
      refused(error);
    }
    [waiting, opening, busy] = [[], false, false];
    drawControls();
  }

  function press(letter) {
    if (isCalling()) callField.setRangeText(letter, callField.selectionStart, callField.selectionEnd, "end");
    else guess(letter);
  }

  function guess(text) {
    if (isPlaying() && ![...game.guesses, ...waiting].includes(text)) enqueue(text);
  }

  function enqueue(next) {
    waiting.push(next);
    if (busy) drawControls();
    else work();
  }

  function open(next, keep) {
    opening = true;
    showCallField(false);
    work(() => show(latest(next), keep));
  }

  const begin = () => open(fresh(progress.nextNumber()), kept.replace);

  /** Reopen this mode's saved game. Otherwise start one, or show a finished lesson's results. */
  function resume() {
    const last = kept.current();
    if (isOurs(last)) return open(last);
    if (!info.lesson || !progress.isComplete()) return begin();
    const final = progress.results().at(-1).game;
    if (isOurs(final)) return open(final, kept.replace);
    asking?.abort();
    game = reply = asking = undefined;
    clear("The lesson is over");
    for (const node of panel.querySelectorAll(".clue, .unchecked, .back")) node.hidden = true;
    showCallField(false);
    drawProgress();
  }

  function startAgain() {
    if (!confirm("Forget the results so far, and start the list again?")) return;
    progress.restart();
    begin();
  }

  function drawRound() {
    part("back").hidden = !isOurs(kept.earlier());
    part("unchecked").hidden = reply.checked;
    drawClue(part("clue"), reply.clue);
    draw(reply, game, answer);
    holdHeight(panel.firstElementChild, opening);
    if (reply.secret && document.activeElement.closest(`#${mode} :is(.keys, .while-playing)`)) focusHome();
    if (reply.secret || !isCalling()) showCallField(false);
    drawControls();
    drawProgress();
  }

  /** Update the keys and buttons. They stay in place after a game, so no late tap hits New word. */
  function drawControls() {
    // In a race, waiting for the guesser counts as busy only once the visitor's game is over.
    drawBusy(panel, busy || Boolean(asking && (mode === "play" || reply?.secret)));
    for (const button of part("actions").children) button.ariaDisabled = String(opening);
    const isOver = Boolean(reply ? reply.secret : !opening);
    for (const button of panel.querySelectorAll(".while-playing")) button.disabled = isOver;
    part("new").classList.toggle("primary", isOver);
    keyboard.draw((letter) => {
      if (isCalling()) return "";
      const move = reply?.you.moves.find((each) => each.letter === letter);
      if (move) return move.hit ? "hit" : "miss";
      return waiting.includes(letter) ? "waiting" : letter === reply?.hint ? "hinted" : "";
    }, isPlaying());
  }

  function drawProgress() {
    const results = info.lesson ? progress.results() : [];
    const ended = info.lesson && progress.isComplete();
    const place = results.findIndex((result) => result.game.number === game?.number) + 1 || results.length + 1;
    const found = `you found ${results.filter(({ won }) => won).length} of ${info.secrets}`;
    part("place").hidden = !info.lesson || !(game || ended);
    part("place").textContent = `${Math.min(place, info.secrets)} of ${info.secrets}${ended ? ` · The end: ${found}` : ""}`;
    part("new").textContent = ended ? "Start again" : mode === "race" ? "New race" : "New word";
    part("restart").hidden = ended || !results.length;
    part("results").hidden = !ended;
    part("results").querySelector("h3").textContent = `The end: ${found}`;
    part("results").querySelector("ol").replaceChildren(...(ended ? results.map(resultLine) : []));
  }

  function showCallField(shown) {
    part("calling").hidden = !shown;
    part("call").textContent = shown ? "Cancel" : `Say the ${wordOrPhrase(reply?.you.board ?? "")}`;
    callField.value = "";
    // Focus the title and not a button, so that an extra key press cannot dismiss the result.
    setHome(panel, shown ? callField : part("title"));
    if (shown) focusHome();
    if (shown) part("calling").scrollIntoView({ block: "nearest" });
    drawControls();
  }

  /**
   * Wrap the click handler of a button that opens a game. Move the focus off the button first, or
   * Enter would press it again and leave the game that has just opened.
   */
  const opener = (action) => () => {
    if (busy) return;
    focusHome();
    action();
  };

  for (const node of panel.querySelectorAll(".keys, .board, .moves")) node.dir = direction(info.keyboard);
  part("new").onclick = opener(() => (info.lesson && progress.isComplete() ? startAgain() : begin()));
  part("back").onclick = opener(() => isOurs(kept.earlier()) && open(kept.earlier(), kept.swap));
  part("restart").onclick = opener(startAgain);
  part("call").onclick = () => isPlaying() && showCallField(!isCalling());
  part("erase").onclick = () => (callField.value = [...callField.value].slice(0, -1).join(""));
  callField.onkeydown = ({ key }) => void (key === "Escape" && showCallField(false));
  part("calling").onsubmit = (event) => {
    event.preventDefault();
    const call = callField.value.trim();
    showCallField(false);
    if (call) guess(call);
  };
  onKey(panel, (event) => {
    const letter = keyboard.letterOf(event.key);
    if (!letter) return;
    event.preventDefault(); // or the browser's find-as-you-type would also take the letter
    press(letter);
  }, signal);
  addEventListener("storage", drawProgress, { signal });
  signal.addEventListener("abort", () => asking?.abort());

  for (const node of panel.querySelectorAll(".clue, .unchecked, .back, .place, .results")) node.hidden = true;
  panel.addEventListener("shown", () => info.lesson && !busy && !isOurs(game) && resume(), { signal });
  const last = kept.current();
  clear();
  resume();
  if (last && last.deck !== info.deck) part("error").textContent = LIST_CHANGED;
  return (change) => isPlaying() && enqueue(change);
}

function resultLine({ game, secret, won, misses }) {
  const hints = game.hints.length ? `, ${count(game.hints.length, "hint", "hints")}` : "";
  const word = element("b", { className: won ? "hit" : "miss" }, won ? "✓ " : "✗ ", element("bdi", {}, secret));
  return element("li", {}, word, ` ${count(misses, "miss", "misses")}${hints}`);
}

/** Fill `holder` with a key for each letter. The keys share one tab stop, which the arrows move. */
function buildKeyboard(holder, info, press) {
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
    /** Update the keys. `stateOf(letter)` returns "hit", "miss", "waiting", "hinted" or "". */
    draw(stateOf, playing) {
      keys.forEach((key, index) => {
        const state = stateOf(letters[index]);
        key.className = state;
        key.ariaLabel = `${letters[index]} ${state}`.trim();
        // Use aria-disabled, because a button with `disabled` would lose the focus.
        key.ariaDisabled = String(!playing || !["", "hinted"].includes(state));
        key.tabIndex = playing && index === stop ? 0 : -1;
      });
    },
    /** Return the letter that a physical key plays, if any: its lower case, or its base letter. */
    letterOf(key) {
      const lower = key.toLocaleLowerCase(info.language ?? "en");
      const base = lower.normalize("NFD").replace(/\p{M}/gu, "").toUpperCase().toLowerCase();
      return [lower, base].find((letter) => letters.includes(letter));
    },
  };
}
