// A round in which the visitor guesses, alone or in a race: the keyboard, the calls of the whole
// secret, and the kept game. The mode draws the rest.
import { focusHome, onKey, setHome } from "./focus.js";
import { buildKeyboard } from "./keyboard.js";
import { inThisBrowser, keptGames } from "./memory.js";
import { handsAtRest } from "./presses.js";
import { byId, direction, drawBusy, drawClue, named, reveal, wordOrPhrase } from "./view.js";

/**
 * `mode` is the panel's id. `send(game)` gets the server's reply, and `draw(reply, game)` shows it.
 * Returns `amend(change)`, with which the mode makes a move of its own, such as asking for a hint.
 * `change` takes a game and gives the next.
 */
export function startRound(mode, { info, signal }, send, draw) {
  const panel = byId(mode);
  const part = (name) => byId(`${mode}-${name}`);
  // A number picks a secret from one list, and the server may have been restarted with another.
  const list = [info.language, info.alphabet, info.words, info.lives, info.clean].join(" ");
  const kept = keptGames(`${mode} ${list}`, ({ guesses }) => guesses.length);
  const lastNumber = inThisBrowser(`last race ${list}`);
  const keyboard = buildKeyboard(part("keys"), info, guess);
  let game; // { number, guesses }: all that a reload needs
  let reply; // the server's, to that game
  let waiting = []; // guesses, and the mode's own changes, that are not yet played: quick fingers lose none
  let busy = false, opening = false;

  const isPlaying = () => reply && !reply.secret && !opening;

  async function show(next, keep = kept.update) {
    const answer = await send(next);
    if (opening) await handsAtRest();
    signal.throwIfAborted();
    [game, reply] = [next, answer];
    keep(game);
    drawRound();
  }

  /** Does `first`, and then plays the guesses that have come meanwhile. */
  async function work(first) {
    setBusy(true);
    part("error").textContent = "";
    try {
      await first?.();
      opening = false;
      for (; waiting.length && !reply.secret; waiting.shift()) {
        const [next] = waiting;
        await show(typeof next === "string" ? { ...game, guesses: [...game.guesses, next] } : next(game));
      }
    } catch (error) {
      if (signal.aborted) return;
      part("error").textContent = error.message;
    }
    [waiting, opening] = [[], false];
    setBusy(false);
  }

  function guess(text) {
    if (isPlaying() && ![...game.guesses, ...waiting].includes(text)) enqueue(text);
  }

  function enqueue(next) {
    waiting.push(next);
    if (busy) drawKeys();
    else work();
  }

  function open(next, keep) {
    opening = true;
    showCallField(false);
    work(() => show(next, keep));
  }

  /** Numbers in a row give every secret once, so they go on from this browser's last round. */
  function begin() {
    const number = (lastNumber.read() ?? game?.number ?? Math.floor(Math.random() * 2 ** 32)) + 1;
    lastNumber.write(number);
    open({ number, guesses: [] }, kept.replace);
  }

  function setBusy(value) {
    busy = value;
    drawBusy(panel, busy);
    for (const button of part("actions").children) button.ariaDisabled = String(opening);
    drawKeys();
  }

  function drawRound() {
    const over = Boolean(reply.secret);
    for (const node of panel.querySelectorAll(".while-playing")) node.hidden = over;
    part("new").classList.toggle("primary", over);
    part("back").hidden = !kept.earlier();
    part("unchecked").hidden = reply.checked;
    drawClue(part("clue"), reply.clue);
    draw(reply, game);
    drawKeys();
    if (over || part("calling").hidden) showCallField(false);
    if (over) reveal(panel);
    if (over && part("keys").contains(document.activeElement)) focusHome();
    setHome(panel, part("title")); // not a button, so that one press too many keeps the result
  }

  /** They stay when the game is over, so that a late tap does not land on New word. */
  function drawKeys() {
    keyboard.draw((letter) => {
      const move = reply?.you.moves.find((each) => each.letter === letter);
      if (move) return move.hit ? "hit" : "miss";
      return waiting.includes(letter) ? "waiting" : letter === reply?.hint ? "hinted" : "";
    }, isPlaying());
  }

  function showCallField(shown) {
    part("calling").hidden = !shown;
    part("keys").hidden = shown; // on a phone, the board must stay in view above the system's keyboard
    part("call").textContent = shown ? "Back to letters" : `Say the ${wordOrPhrase(reply?.you.board ?? "")}`;
    part("secret").value = "";
    if (shown) part("secret").focus();
    else setHome(panel, part("title"));
  }

  /** Left on its button, the focus would let Enter end the game that has just opened. */
  const opener = (action) => () => {
    if (busy) return;
    focusHome();
    action();
  };

  for (const node of panel.querySelectorAll(".keys, .board, .moves")) node.dir = direction(info.keyboard);
  part("new").onclick = opener(begin);
  part("back").onclick = opener(() => open(kept.earlier(), kept.swap));
  part("call").onclick = () => isPlaying() && showCallField(part("calling").hidden);
  part("secret").onkeydown = ({ key }) => void (key === "Escape" && showCallField(false));
  part("calling").onsubmit = (event) => {
    event.preventDefault();
    const call = part("secret").value.trim();
    showCallField(false);
    if (call) guess(call);
  };
  onKey(panel, (event) => {
    const letter = keyboard.letterOf(event.key);
    if (!letter) return;
    event.preventDefault(); // or a browser that searches as one types would take the letter too
    guess(letter);
  }, signal);

  for (const node of panel.querySelectorAll(".while-playing, .clue, .unchecked, .back")) node.hidden = true;
  if (kept.current()) open(kept.current());
  else begin();
  return (change) => (reply || busy) && enqueue(change);
}

/** What the last guess did, or "" before the first. */
export function lastMove({ moves }) {
  const move = moves.at(-1);
  if (!move) return "";
  if ([...move.letter].length > 1) return `It is not “${move.letter}”.`;
  return move.hit ? `Yes, it has ${named(move.letter)}.` : `No, it has no ${named(move.letter)}.`;
}
