// Who has the focus, and so what Enter does. Each mode names its home: the element from which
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
    if (panel.hidden || shortcut || event.target.closest("input, select")) return;
    if (event.key === " " && event.target.tagName === "H2") event.preventDefault(); // it would scroll the game away
    if (!event.repeat) handle(event);
  }, { signal });
}
