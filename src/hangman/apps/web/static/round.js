// The modes in which the visitor guesses: alone, with hints for the asking, or in a race.
import { focusHome, handsAtRest, onKey, setHome } from "./input.js";
import { keptGames, progressThrough } from "./memory.js";
import { byId, count, direction, drawBusy, drawClue, drawGallows, drawPlainBoard, element, holdHeight, named, reveal, wordOrPhrase } from "./view.js";

const VERDICTS = { you: "You win!", guesser: "The guesser wins.", draw: "A draw." };
const LIST_CHANGED = "The list has changed, so your last game cannot go on. This is a new one.";

// Both modes have the same controls, but for the hint.
for (const mode of ["play", "race"]) {
  const controls = byId("controls").content.cloneNode(true);
  for (const node of controls.querySelectorAll("[id]")) node.id = `${mode}-${node.id}`;
  byId(mode).firstElementChild.after(controls);
}
byId("race-hint").remove();

export function startPlay(session) {
  const { info } = session;
  const gallows = byId("play").querySelector(".gallows");

  // A game's `hints` hold, for each, how many guesses had been made when it was asked for.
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

/** What the last guess did, or "" before the first. */
function lastMove({ moves }) {
  const move = moves.at(-1);
  if (!move) return "";
  if ([...move.letter].length > 1) return `It is not “${move.letter}”.`;
  return move.hit ? `Yes, it has ${named(move.letter)}.` : `No, it has no ${named(move.letter)}.`;
}

/**
 * The visitor's own round, which never waits for the guesser. After each move, `question(game)` may
 * give a route and more fields to ask the guesser with. `draw(reply, game, answer)` shows the round
 * at once, and again when that answer comes. `clear(title)` shows no round.
 * Returns `amend(change)`, for a move of the mode's own. `change` takes a game and gives the next.
 */
function startRound(mode, { info, language, ask, signal }, question, draw, clear) {
  const panel = byId(mode);
  const part = (name) => byId(`${mode}-${name}`);
  const kept = keptGames(`${mode} ${language}`, ({ guesses }) => guesses.length);
  const progress = progressThrough(info);
  const keyboard = buildKeyboard(part("keys"), info, press);
  const callField = part("secret");
  let game; // { deck, number, guesses, hints }: all that a reload needs
  let reply; // the server's, to that game
  let answer, asking; // the guesser's last answer in this game, and how to stop the wait for its next
  let waiting = []; // guesses, and the mode's own changes, that are not yet played: quick fingers lose none
  let busy = false, opening = false;

  const isPlaying = () => reply && !reply.secret && !opening;
  const isCalling = () => !part("calling").hidden;
  const bodyOf = ({ deck, number, guesses }) => ({ deck, number, guesses });
  const fresh = (number) => ({ deck: info.deck, number, guesses: [], hints: [] });
  // In a lesson, the record is the game: the other mode, or another tab, may have played on.
  const latest = (own) => (info.lesson ? progress.recordOf(own.number)?.game ?? fresh(own.number) : own);
  const isOurs = (own) => own?.deck === info.deck && (!info.lesson || progress.recordOf(own.number)?.mode === mode);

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
    if (error.cause === 409) location.reload(); // the keyboard and the rules may have changed too
    else part("error").textContent = error.message;
  }

  /** Does `first`, and then plays the guesses that have come meanwhile. */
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

  /** Opens this mode's own game, or else a new one, or else the results of a finished lesson. */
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

  /** Keys and buttons stay when the game is over, so that a late tap does not land on New word. */
  function drawControls() {
    // A race's guesser holds nothing up until the verdict is due.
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
    setHome(panel, shown ? callField : part("title")); // not a button, so that one press too many keeps the result
    if (shown) focusHome();
    if (shown) part("calling").scrollIntoView({ block: "nearest" });
    drawControls();
  }

  /** Left on its button, the focus would let Enter end the game that has just opened. */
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
    event.preventDefault(); // or a browser that searches as one types would take the letter too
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

/** Fills `holder` with a key for each letter. It is one stop for Tab, and the arrows move within it. */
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
