// Race it: the visitor and the guesser each play a round on the same secret.
import { lastMove, startRound } from "./round.js";
import { byId, count, drawGallows, drawPlainBoard, element, wordOrPhrase } from "./view.js";

const VERDICTS = { you: "You win!", guesser: "The guesser wins.", draw: "A draw." };
const EXCUSE = "The guesser can take half a minute to get ready.";
const HEAD_START = 700; // milliseconds after which the visitor goes on without the guesser

export function startRace(session) {
  const { info, ask } = session;
  let pondered; // the number of a race whose guesser is still thinking

  /** A clue can take the guesser many seconds. Until it is done, the visitor's round goes on alone. */
  async function send({ number, guesses }) {
    const askBoth = () => ask("race", { number, guesses }, { excuse: EXCUSE });
    if (pondered !== number) {
      const both = askBoth();
      if (await Promise.race([both, new Promise((resolve) => setTimeout(resolve, HEAD_START))])) return both;
      pondered = number;
      const catchUp = () => {
        if (pondered !== number || session.signal.aborted) return;
        pondered = undefined;
        amend((game) => game);
      };
      both.then(catchUp, () => (pondered = undefined)); // the next guess will show the refusal
    }
    const alone = await ask("round", { number, guesses });
    return alone.secret ? askBoth() : alone;
  }

  function draw({ you, guesser, secret, winner, clue, clue_shared }) {
    const kind = wordOrPhrase(you.board);
    const rules = `The guesser plays the same ${kind}${clue && clue_shared === false ? ", without the clue," : ""} and hides what it finds.`;
    byId("race-title").textContent = VERDICTS[winner] ?? "Fewer misses wins";
    byId("race-note").textContent = winner ? `The ${kind} was “${secret}”.` : lastMove(you) || rules;
    byId("race-lanes").hidden = false;
    byId("race-moves").hidden = !winner;
    drawLane("you", you, info.lives);
    drawLane("guesser", guesser ?? { board: you.board.replace(/[\p{L}\p{M}]/gu, "_"), lives: info.lives, misses: 0, moves: [] }, info.lives);
    if (!guesser) byId("race-guesser").querySelector("p").textContent = clue ? "reading the clue…" : "getting ready…";
  }

  byId("race-lanes").hidden = byId("race-moves").hidden = true;
  [byId("race-title").textContent, byId("race-note").textContent] = ["Race the guesser", ""];
  const amend = startRound("race", session, send, draw);
}

function drawLane(player, lane, lives) {
  const card = byId(`race-${player}`);
  drawGallows(card.querySelector(".gallows"), lane.lives, lives);
  drawPlainBoard(card.querySelector(".board"), lane.board);
  card.querySelector("p").textContent = `${count(lane.misses, "miss", "misses")} of ${lives}`;
  const line = ({ letter, hit, board }) => element("li", { className: hit ? "hit" : "miss" }, `${letter} ${hit ? "✓" : "✗"} ${board}`);
  byId(`race-${player}-moves`).replaceChildren(...lane.moves.map(line));
}
