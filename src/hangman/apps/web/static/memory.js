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
const inThisBrowser = shelf(() => localStorage);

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

/**
 * This browser's way through the server's secrets, with one record for each that has been opened:
 * its `game`, the `mode` that has it, and once it is over its `secret`, `won` and `misses`. Only a
 * finished game uses a secret up: one that was skipped or left open comes round again.
 */
export function progressThrough({ deck, secrets }) {
  const stored = inThisBrowser(`progress ${deck}`);
  // Neighbours in a class begin at different places.
  const read = () => stored.read() ?? { last: Math.floor(Math.random() * secrets), results: [] };
  const write = (changes) => {
    stored.write({ ...read(), ...changes });
    dispatchEvent(new Event("storage")); // which the browser sends to other tabs alone
  };
  const results = () => read().results.filter(({ secret }) => secret);
  const recordOf = (number) => read().results.find(({ game }) => game.number === number);
  const isComplete = () => results().length >= secrets;
  const restart = () => write({ results: [] });
  return {
    results,
    recordOf,
    isComplete,
    restart,
    /** A secret's result is final. */
    save(record) {
      const { number } = record.game;
      if (!recordOf(number)?.secret) write({ results: [...read().results.filter(({ game }) => game.number !== number), record] });
    },
    nextNumber() {
      if (isComplete()) restart();
      const finished = new Set(results().map(({ game }) => game.number));
      let { last } = read();
      do last = (last + 1) % secrets;
      while (finished.has(last));
      write({ last });
      return last;
    },
  };
}
