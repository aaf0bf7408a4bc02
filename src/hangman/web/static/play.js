// You guess: a round with no opponent, and hints for the asking.
import { lastMove, startRound } from "./round.js";
import { byId, count, drawGallows, drawPlainBoard, named, wordOrPhrase } from "./view.js";

export function startPlay(session) {
  const { info, ask } = session;
  const gallows = byId("play").querySelector(".gallows");

  // A game's `hints` hold, for each, how many guesses had been made when it was asked for.
  const send = ({ number, guesses, hints = [] }) => ask("round", { number, guesses, hint: hints.includes(guesses.length) });

  function draw(round, { hints = [] }) {
    const { you, secret } = round;
    const calls = you.moves.filter(({ letter, hit }) => !hit && [...letter].length > 1).map(({ letter }) => letter);
    [byId("play-title").textContent, byId("play-note").textContent] = wording(round, hints.length);
    byId("play-lives").textContent = `${count(you.lives, "life", "lives")} left` + (calls.length ? ` · not ${calls.join(", ")}` : "");
    drawPlainBoard(byId("play-board"), you.board, secret ?? you.board);
    drawGallows(gallows, you.lives, info.lives);
  }

  byId("play-board").replaceChildren();
  [byId("play-title").textContent, byId("play-note").textContent, byId("play-lives").textContent] = ["Guess the word", "", ""];
  drawGallows(gallows, info.lives, info.lives);
  const amend = startRound("play", session, send, draw);
  const withHint = (game) => ({ ...game, hints: [...new Set([...(game.hints ?? []), game.guesses.length])] });
  byId("play-hint").onclick = ({ target }) => target.ariaDisabled === "true" || amend(withHint);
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
