// The focus and the presses. One press does one thing, to what is on screen.

// Who has the focus decides what Enter does. Each mode names its home: the element from which
// the game goes on. The focus returns there after a click, and when its element has gone.
// Where the player has put it with the keyboard, it stays.

const homes = new Map(); // by panel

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

// Left on the button that was clicked, the focus would let Enter press it again.
addEventListener("click", ({ detail, target }) => {
  if (detail && target.closest("button") && !document.activeElement.matches("input")) focusHome();
});

/** Call `handle` with each plain key that is pressed while `panel` shows, outside any field or menu. */
export function onKey(panel, handle, signal) {
  addEventListener("keydown", (event) => {
    const shortcut = event.metaKey || (event.ctrlKey !== event.altKey); // both together are AltGr
    if (panel.hidden || shortcut || document.activeElement.closest("input, select")) return;
    if (event.key === " " && event.target.tagName === "H2") event.preventDefault(); // it would scroll the game away
    if (!event.repeat) handle(event);
  }, { signal });
}

const REST = 300; // milliseconds without a press that end a burst of them
const SAME_SPOT = 8; // pixels

let lastPress = -Infinity;
let lastClick;

/** Resolves once the presses have stopped. What is drawn then, no press of that burst can answer. */
export async function handsAtRest() {
  for (let wait; (wait = lastPress + REST - performance.now()) > 0; ) {
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

for (const type of ["keydown", "pointerdown", "click"]) {
  addEventListener(type, () => (lastPress = performance.now()), true);
}

// A held key presses a button once.
addEventListener("keydown", (event) => {
  const presses = event.key === "Enter" || (event.key === " " && event.target.tagName === "BUTTON");
  if (event.repeat && presses) event.preventDefault();
}, true);

// So does a double click, even if another button has come under it. Phones also count quick taps
// on neighbouring buttons as double, and those are two presses. So are two taps on a button that
// is meant to be repeated, as for the doubled letter of a call.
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
