// One press does one thing, to what is on screen.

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
// on neighbouring buttons as double, and those are two presses.
addEventListener("click", (event) => {
  const moved = lastClick && Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY);
  const again = event.detail > 1 && (event.target === lastClick?.target || moved < SAME_SPOT);
  lastClick = event;
  if (again && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
