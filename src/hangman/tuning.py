"""The constants of play that were found by trial, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # The search.
    # Letter frequency gets this share of the belief, to order the letters that no spelling has.
    frequency_share: float = 1e-4

    # The speller. It is the slowest stage, so it reads only what can change a game.
    # A board is late when its blanks and lives are this few together. Games are lost there.
    late: int = 7
    # A letter, or a win, is settled when it lacks less than this many of the lightest spellings
    # that the speller weighs (`search.least_weight`). The speller would seldom overturn it.
    settled_margin: int = 3
    # The most spellings that it weighs for one board. More win no more.
    shortlist: int = 32
    # The share of the speller's correction that the board network has made already.
    overlap: float = 0.5

    # The listed words.
    # The prior chance that the secret is listed: usually, and when it is said to be unseen.
    # The latter is not zero, which would lose nearly every listed secret.
    listed_prior: float = 0.9
    unseen_prior: float = 0.01
    # Where a listed secret is expected, the words that fit keep this much of the chance. A long
    # list gives each word less than the search gives a short invention, such as "malad".
    least_listed_share: float = 0.8

    # The choice.
    # A letter that is this likely is played without looking ahead.
    sure: float = 0.97
    # What a hit is worth beside the lookahead's wins, for the secrets that the beam missed.
    hit_bonus: float = 0.1
    # What a nat of information is worth beside a hit. It decides the opening, when the beam holds
    # too few of the spellings for the lookahead to tell letters apart.
    information: float = 0.6
    # A word with this share of the listed words' chance is the favourite. The guess is then one
    # of its letters, since a hint that shows one word and guesses against it looks broken.
    favourite_share: float = 0.5

    # Phrases.
    # The lookahead plays out this many spellings of a phrase for each place in the beam.
    phrase_samples: int = 2
    # The odds that two neighbours are a pair from books, or from WordNet, and not any two words.
    book_pair_odds: float = 0.25
    wordnet_pair_odds: float = 0.4
    # People pick rarer pairs than they write, so a pair counts by this power of its frequency.
    book_pair_power: float = 0.5
    # WordNet has no counts, so this power of the two words' own chances stands in.
    wordnet_pair_power: float = 0.3

    # Clues.
    # The chance that the secret suits its clue. The rest keeps a wrong clue from costing much.
    clue_trust: float = 0.8
    # The same for each word of a phrase, since many are like "of" and "the".
    phrase_clue_trust: float = 0.3
    # A word that is 0.1 more like the clue is exp(0.1 * this) times as likely.
    clue_sharpness: float = 20.0
    # Likeness counts up to this, or "animal" would take all of the chance from "Animals".
    most_likeness: float = 0.5
    # Words that come with a clue are rarer than others, so familiarity counts by this power.
    clue_familiarity_power: float = 0.5
    # An inflected form counts this much: "Animals" means camel, though barks is as like it.
    clue_inflected_weight: float = 0.2
    # The most familiar words of each length that are embedded. Each thousand takes a CPU second.
    embedded_words: int = 8000

    # The kinds that a clue means.
    # The share of a true clue's chance that goes to their members. Likeness has the rest.
    kind_share: float = 0.85
    # That share is scaled by n / (n + this) for n members of the board's length, each counted by
    # how surely it belongs. So a doubtful kind counts for little.
    few_members: float = 0.3
    # A clue that names no kind means those whose names are more like it than this.
    kind_likeness: float = 0.6
    # Where the clue is one of our own topics, WordNet's members count this much beside its words.
    beside_topic: float = 0.5
    # A member counts by this power of how often the word has that sense: "queen" is an insect.
    sense_power: float = 0.5
    # As `clue_sharpness`, among the members. It favours the typical ones, and the sense meant.
    kind_sharpness: float = 7.0
    # Members are sought among this many words of a length. One not embedded has this likeness.
    clue_candidates: int = 50_000
    rare_likeness: float = 0.2

    # What people pick.
    # The chance that a one-word secret is drawn evenly from a dictionary's most familiar words.
    everyday_share: float = 0.6
    # Each of a user's extra entries is as likely as a very familiar word, up to a joint share.
    extra_share: float = 0.002
    most_extra_share: float = 0.5

    def prior(self, unseen: bool) -> float:
        """The prior chance that the secret is listed."""
        return self.unseen_prior if unseen else self.listed_prior


TUNING = Tuning()
