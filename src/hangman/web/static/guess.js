// It guesses your word.
import { call, queue } from "./api.js";
import { byId, count, drawGallows, drawThoughts, element, onKey, percent } from "./view.js";

export function startGuess(info) {
  const enqueue = queue();
  const gallows = byId("guess").querySelector(".gallows");
  const chosen = new Set();
  let length, answers, turn;

  async function show(nextAnswers) {
    turn = await call("turn", { length, answers: nextAnswers });
    answers = nextAnswers;
    chosen.clear();
    const { hint } = turn;
    byId("guess-start").hidden = true;
    byId("guess-game").hidden = false;
    byId("guess-thoughts").hidden = byId("guess-answer").hidden = !hint;
    byId("guess-undo").disabled = !answers.length;
    [byId("guess-question").textContent, byId("guess-note").textContent] = wording();
    byId("guess-lives").textContent =
      `${count(turn.lives, "life", "lives")} left` + (turn.misses && ` · missed ${[...turn.misses].join(" ")}`);
    byId("guess-board").replaceChildren(...[...turn.board].map(slotButton));
    drawGallows(gallows, turn.lives, info.lives);
    if (hint) {
      drawThoughts(byId("guess-letters"), byId("guess-words"), hint);
      drawChoice();
    }
    byId(hint ? "guess-answer" : "guess-new").focus({ preventScroll: true });
  }

  function wording() {
    if (turn.status === "solved") return [`Your word is “${turn.board}”.`, `That took me ${count(turn.misses.length, "miss", "misses")}.`];
    if (turn.status === "stumped") return ["You win!", "I could not find it. If an answer was a slip, undo it."];
    const [letter, chance] = turn.hint.letters[0];
    return [`Is there “${letter}”?`, `I give it ${percent(chance)}. Click each slot that holds it, or type its number.`];
  }

  function slotButton(shown, slot) {
    const open = shown === "_";
    const properties = { className: "slot", disabled: !open || !turn.hint, onclick: () => enqueue(() => toggle(slot)) };
    return element("button", { ...properties, ariaLabel: `Slot ${slot + 1}${open ? "" : `: ${shown}`}` }, open ? "" : shown);
  }

  function toggle(slot) {
    if (!turn?.hint || [...turn.board][slot] !== "_") return;
    if (!chosen.delete(slot)) chosen.add(slot);
    drawChoice();
  }

  function drawChoice() {
    [...byId("guess-board").children].forEach((button, slot) => {
      if (button.disabled) return;
      button.ariaPressed = String(chosen.has(slot));
      button.textContent = chosen.has(slot) ? turn.hint.guess : slot + 1;
    });
    byId("guess-answer").textContent = chosen.size ? "Yes, there" : `No “${turn.hint.guess}”`;
  }

  function reset() {
    turn = undefined;
    byId("guess-start").hidden = false;
    byId("guess-game").hidden = byId("guess-thoughts").hidden = true;
    drawGallows(gallows, info.lives, info.lives);
  }

  const answer = () => turn?.hint && show([...answers, { letter: turn.hint.guess, slots: [...chosen] }]);
  const undo = () => turn && answers.length && show(answers.slice(0, -1));
  byId("guess-start").onsubmit = (event) => {
    event.preventDefault();
    length = byId("guess-length").valueAsNumber;
    enqueue(() => show([]));
  };
  // The second click of a double click would answer a question that nobody has read.
  byId("guess-answer").onclick = (event) => event.detail < 2 && enqueue(answer);
  byId("guess-undo").onclick = () => enqueue(undo);
  byId("guess-new").onclick = () => enqueue(reset).then(() => byId("guess-length").focus());
  onKey(byId("guess"), ({ key }) => {
    if (/^\d$/.test(key)) enqueue(() => toggle((Number(key) + 9) % 10));
    if (key === "Backspace") enqueue(undo);
  });
  reset();
}
