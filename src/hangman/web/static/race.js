// Race it: the same secret for both.
import { call, queue } from "./api.js";
import { byId, count, drawGallows, element, onKey } from "./view.js";

const VERDICTS = { you: "You win!", guesser: "The guesser wins.", draw: "A draw." };

export function startRace(info) {
  const enqueue = queue();
  const keys = new Map([...info.alphabet].map((letter) => [letter, element("button", { onclick: () => guess(letter) }, letter)]));
  let number, guesses, standing;

  async function show(nextNumber, nextGuesses) {
    standing = await call("race", { number: nextNumber, guesses: nextGuesses });
    [number, guesses] = [nextNumber, nextGuesses];
    const { you, secret, winner } = standing;
    byId("race-title").textContent = VERDICTS[winner] ?? "Same word, fewer misses wins";
    byId("race-note").textContent = winner
      ? `The word was “${secret}”.`
      : "Click or type a letter. The guesser moves when you do, and hides what it finds.";
    byId("race-keys").hidden = Boolean(winner);
    for (const [letter, key] of keys) {
      const move = you.moves.find((each) => each.letter === letter);
      key.className = move ? (move.hit ? "hit" : "miss") : "";
      key.ariaLabel = `${letter} ${key.className}`.trim();
      key.ariaDisabled = String(Boolean(move)); // a truly disabled button would drop the focus
    }
    for (const name of ["you", "guesser"]) drawLane(byId(`race-${name}`), standing[name], winner, info.lives);
    if (winner) byId("race-new").focus({ preventScroll: true });
  }

  function guess(letter) {
    enqueue(() => keys.has(letter) && standing && !standing.winner && !guesses.includes(letter) && show(number, guesses + letter));
  }

  const begin = () => enqueue(() => show(Math.floor(Math.random() * 2 ** 32), ""));
  byId("race-keys").append(...keys.values());
  byId("race-new").onclick = begin;
  onKey(byId("race"), ({ key }) => guess(key.toLowerCase()));
  begin();
}

function drawLane(card, lane, finished, lives) {
  const board = card.querySelector(".board");
  drawGallows(card.querySelector(".gallows"), lane.lives, lives);
  board.replaceChildren(...[...lane.board].map((shown) => element("span", { className: "slot" }, shown === "_" ? "" : shown)));
  Object.assign(board, { role: "img", ariaLabel: [...lane.board].join(" ").replaceAll("_", "blank") });
  card.querySelector("p").textContent = count(lane.misses, "miss", "misses");
  const line = ({ letter, hit, board }) => element("li", { className: hit ? "hit" : "miss" }, `${letter} ${hit ? "✓" : "✗"} ${board}`);
  card.querySelector(".moves").replaceChildren(...(finished ? lane.moves.map(line) : []));
}
