"""The largest input that is accepted. docs/formats.md lists these for users."""

USUAL_LIVES = 6  # the misses that lose a standard game

WORD_LETTERS = 64
ALPHABET_LETTERS = 256
LIST_BYTES = 100_000_000  # after decompression
LIST_LINES = 5_000_000
LIST_CELLS = 20_000_000  # a space also ends a cell
LIST_COLUMNS = 1000
TABLE_CELLS = 500_000_000  # contexts times letters, in one Kneser-Ney table: 2 GB
MODEL_BYTES = 4_000_000_000
BOARD_SLOTS = 256
LIVES = 256
BEAM = 16_384
CLUE_CHARACTERS = 500
HINT_WORDS = 1000
PICKED_SECRETS = 1000
REQUEST_BYTES = 16_384
WORKERS = 1024  # DataLoader workers
MANY = 10**9  # the upper bound on counts of steps, games and the like
SEEDS = (0, 2**63 - 1)
