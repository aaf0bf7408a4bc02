// What outlives a reload, and above all each mode's game.

/** Where a browser forbids storage, values last until the page is left. */
function shelf(storage) {
  const spare = new Map();
  return (name) => ({
    read() {
      if (spare.has(name)) return spare.get(name);
      try {
        return JSON.parse(storage().getItem(`hangman ${name}`));
      } catch {
        return null;
      }
    },
    write(value) {
      try {
        storage().setItem(`hangman ${name}`, JSON.stringify(value));
      } catch {
        spare.set(name, value);
      }
    },
  });
}

export const inThisTab = shelf(() => sessionStorage);
export const inThisBrowser = shelf(() => localStorage);

/** A mode's game, and the one before it. No game is dropped for a new one: it is put aside. */
export function keptGames(name, hasMoves) {
  const [current, earlier] = [inThisTab(name), inThisTab(`earlier ${name}`)];
  const begun = (game) => Boolean(game && hasMoves(game));
  return {
    current: current.read,
    earlier: earlier.read,
    /** The same game, a move later. */
    update: current.write,
    /** Another game, or null for none. Pressing New twice must not push out a real game. */
    replace(next) {
      const game = current.read();
      if (game && (begun(game) || !begun(earlier.read()))) earlier.write(game);
      current.write(next);
    },
    /** The two change places. */
    swap() {
      const [game, before] = [current.read(), earlier.read()];
      earlier.write(begun(game) ? game : null);
      current.write(before);
    },
  };
}

/** Version 0.1.0 added the guesser's size and options to `name`. Move a game that is kept so. */
export function adoptOlderGame(name) {
  try {
    for (const key of Object.keys(sessionStorage).filter((key) => key.startsWith(`hangman ${name} `))) {
      if (!inThisTab(name).read()) sessionStorage.setItem(`hangman ${name}`, sessionStorage.getItem(key));
      sessionStorage.removeItem(key);
    }
  } catch {} // storage is forbidden, so nothing is kept
}
