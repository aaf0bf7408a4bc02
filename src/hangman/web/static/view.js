// What several modes draw. Text is only ever set as text, never as markup.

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

export function drawGallows(holder, left, lives) {
  if (!holder.firstChild) holder.append(byId("gallows").content.cloneNode(true));
  const parts = [...holder.querySelector(".figure").children];
  const drawn = Math.floor((parts.length * (lives - left)) / lives);
  parts.forEach((part, index) => part.classList.toggle("drawn", index < drawn));
  holder.querySelector("svg").ariaLabel = `Gallows: ${count(left, "life", "lives")} left`;
}

export function drawThoughts(lettersList, wordsList, hint) {
  drawBars(lettersList, hint.letters);
  drawBars(wordsList, hint.words.map((word, index) => [word, hint.word_chances[index]]));
}

function drawBars(list, ranking) {
  const rows = ranking.slice(0, 6).map(([text, chance]) => {
    const bar = element("i");
    bar.style.width = `${100 * chance}%`;
    return element("li", {}, element("b", {}, text), bar, element("span", {}, percent(chance)));
  });
  list.replaceChildren(...rows);
}

/** Call `handle` with each plain key that is pressed while `panel` shows, outside any field. */
export function onKey(panel, handle) {
  addEventListener("keydown", (event) => {
    const shortcut = event.metaKey || (event.ctrlKey !== event.altKey); // both together are AltGr
    if (!panel.hidden && !shortcut && !event.repeat && event.target.tagName !== "INPUT") handle(event);
  });
}
