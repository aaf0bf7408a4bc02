// Focus management and input debouncing, so that each press acts once, on what is on screen.

// The focused element decides what Enter does. Each mode sets a "home": the element that should
// have the focus for play to continue. The focus returns home after a click, and when the focused
// element disappears. If the player moved the focus with the keyboard, it stays where it is.

const homes = new Map(); // maps each panel to its home element

const panelOnScreen = () => document.querySelector("[role=tabpanel]:not([hidden])");
const isLost = (node) => node === document.body || !node.getClientRects().length;

export function setHome(panel, node) {
  const follows = isLost(document.activeElement) || document.activeElement === homes.get(panel);
  homes.set(panel, node);
  if (follows && panel === panelOnScreen()) focusHome();
}

export function focusHome() {
  const home = homes.get(panelOnScreen());
  const raisesKeyboard = home?.matches("input") && !matchMedia("(pointer: fine)").matches;
  if (home && !raisesKeyboard && !isLost(home)) home.focus({ preventScroll: true });
  else document.activeElement.blur();
}

// Move the focus off a clicked button, or Enter would press that button again.
addEventListener("click", ({ detail, target }) => {
  if (detail && target.closest("button") && !document.activeElement.matches("input")) focusHome();
});

/** Call `handle` for each key pressed while `panel` shows, except shortcuts and keys in fields. */
export function onKey(panel, handle, signal) {
  addEventListener("keydown", (event) => {
    const shortcut = event.metaKey || (event.ctrlKey !== event.altKey); // both together are AltGr
    if (panel.hidden || shortcut || document.activeElement.closest("input, select")) return;
    // On a focused heading, Space would scroll the game out of view.
    if (event.key === " " && event.target.tagName === "H2") event.preventDefault();
    if (!event.repeat) handle(event);
  }, { signal });
}

const REST = 300; // a burst of presses ends after this many milliseconds without one
const SAME_SPOT = 8; // pixels

let lastPress = -Infinity;
let lastClick;

/** Wait for a burst of presses to end, so that none of them acts on what is rendered next. */
export async function handsAtRest() {
  for (let wait; (wait = lastPress + REST - performance.now()) > 0; ) {
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

for (const type of ["keydown", "pointerdown", "click"]) {
  addEventListener(type, () => (lastPress = performance.now()), true);
}

// Ignore key auto-repeat, so that holding Enter or Space presses a button only once.
addEventListener("keydown", (event) => {
  const presses = event.key === "Enter" || (event.key === " " && event.target.tagName === "BUTTON");
  if (event.repeat && presses) event.preventDefault();
}, true);

// Treat a double click as one press, even if a different button is now under the pointer. Two cases
// still count twice: quick taps on neighbouring buttons, which phones report as a double click, and
// taps on a button that is meant to repeat, such as a key typing a word's double letter.
addEventListener("click", (event) => {
  const moved = lastClick && Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY);
  const again = event.detail > 1 && (event.target === lastClick?.target || moved < SAME_SPOT);
  const repeats = event.target === lastClick?.target && event.target.matches(".keys button, [data-repeats]");
  lastClick = event;
  if (again && !repeats && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
