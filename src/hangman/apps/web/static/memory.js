// State that survives a reload: each mode's game, and the progress through the server's secrets.

/**
 * Wrap a Web Storage area as a function from a name to `{ read, write }` for one JSON value.
 * If the browser forbids storage, values are kept in memory until the page is closed or reloaded.
 */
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
        spare.delete(name);
      } catch {
        spare.set(name, value);
      }
    },
  });
}

export const inThisTab = shelf(() => sessionStorage);
const inThisBrowser = shelf(() => localStorage);

/** Store a mode's current game and the previous one, which "Back to the last game" restores. */
export function keptGames(name, hasMoves) {
  const [current, earlier] = [inThisTab(name), inThisTab(`earlier ${name}`)];
  const begun = (game) => Boolean(game && hasMoves(game));
  return {
    current: current.read,
    earlier: earlier.read,
    /** Overwrite the current game, after a move. */
    update: current.write,
    /**
     * Make `next` (or null) the current game, and keep the old one as the previous game. A game
     * with no moves never displaces one with moves, so pressing New twice loses nothing.
     */
    replace(next) {
      const game = current.read();
      if (game && (begun(game) || !begun(earlier.read()))) earlier.write(game);
      current.write(next);
    },
    /** Swap the current and previous games. A current game with no moves is dropped. */
    swap() {
      const [game, before] = [current.read(), earlier.read()];
      earlier.write(begun(game) ? game : null);
      current.write(before);
    },
  };
}

/**
 * Track this browser's progress through the server's secrets, with at most one record per secret.
 * A record holds the `game`, the `mode` that last played it and, once the game is over, `secret`,
 * `won` and `misses`. Only a finished game uses a secret up: a skipped or open one is dealt again.
 */
export function progressThrough({ deck, secrets }) {
  const stored = inThisBrowser(`progress ${deck}`);
  // Start at a random secret, so that pupils who sit together get different words.
  const read = () => stored.read() ?? { last: Math.floor(Math.random() * secrets), results: [] };
  const write = (changes) => {
    stored.write({ ...read(), ...changes });
    // The browser fires "storage" only in other tabs, so fire it in this tab too.
    dispatchEvent(new Event("storage"));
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
    /** Store a secret's record, unless its game has already finished: a result is final. */
    save(record) {
      const { number } = record.game;
      if (!recordOf(number)?.secret) write({ results: [...read().results.filter(({ game }) => game.number !== number), record] });
    },
    /** Advance to the next unfinished secret, and return its number. Restart if none is left. */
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
