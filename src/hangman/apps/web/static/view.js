// Rendering helpers that the modes share. Strings are always inserted as text, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function percent(chance) {
  return chance < 0.005 ? "<1%" : chance >= 0.995 ? ">99%" : `${Math.round(100 * chance)}%`;
}

export const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;

/** Quote a letter for a heading. A lone l also gets "(L)", since it can be mistaken for an I. */
export const named = (letter) => (letter === "l" ? "“l” (L)" : `“${letter}”`);

export const wordOrPhrase = (board) => (board.includes(" ") ? "phrase" : "word");

export const direction = (alphabet) => (/[\p{Script=Arabic}\p{Script=Hebrew}]/u.test(alphabet) ? "rtl" : "ltr");

export function drawGallows(holder, left, lives) {
  if (!holder.firstChild) holder.append(byId("gallows").content.cloneNode(true));
  const parts = [...holder.querySelector(".figure").children];
  const drawn = Math.floor((parts.length * (lives - left)) / lives);
  parts.forEach((part, index) => part.classList.toggle("drawn", index < drawn));
  holder.querySelector("svg").ariaLabel = `Gallows: ${count(left, "life", "lives")} left`;
}

/** Return the indices of `board`'s letters and blanks. Players number only these slots, from 1. */
export function letterSlots(board) {
  return [...board].flatMap((shown, slot) => (/[_•\p{L}\p{M}]/u.test(shown) ? [slot] : []));
}

/** Render a board. Lines break only between words, and slots shrink until the longest word fits. */
export function drawBoard(holder, board, drawSlot) {
  const slots = letterSlots(board);
  const words = [[]];
  [...board].forEach((shown, slot) => {
    if (shown === " ") words.push([]);
    else words.at(-1).push(slots.includes(slot) ? drawSlot(shown, slot) : element("span", { className: "slot sign" }, shown));
  });
  holder.style.setProperty("--longest", Math.max(...words.map((word) => word.length)));
  holder.replaceChildren(...words.map((word) => element("span", { className: "word" }, ...word)));
}

/** Render a read-only board. If `secret` is given, fill the blanks from it, marked as missed. */
export function drawPlainBoard(holder, board, secret = board) {
  const answer = [...secret];
  drawBoard(holder, board, (shown, slot) => {
    const given = shown === "_" && answer[slot] !== "_"; // revealed because the game is lost
    return element("span", { className: given ? "slot miss" : "slot" }, answer[slot].replace("_", ""));
  });
  Object.assign(holder, { role: "img", ariaLabel: answer.join(" ").replaceAll("_", "blank") });
}

export function drawClue(holder, clue) {
  holder.hidden = !clue;
  holder.replaceChildren(element("b", {}, "Clue"), " ", element("bdi", {}, clue ?? ""));
}

/** Set whether `panel` is waiting for the server. `task` is the label to show meanwhile. */
export function drawBusy(panel, busy, task = "Thinking…") {
  panel.ariaBusy = String(busy);
  panel.querySelector(".working").textContent = task;
}

/** Bring the top of `node` back into view, if the player has scrolled past it. */
export function reveal(node) {
  if (node.getBoundingClientRect().top < 0) node.scrollIntoView();
}

/** Stop `node` from shrinking during a game, so that the buttons below it keep their places. */
export function holdHeight(node, isNewGame) {
  if (isNewGame) node.style.minHeight = "";
  node.style.minHeight = `${node.getBoundingClientRect().height}px`;
}
