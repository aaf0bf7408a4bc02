"""Hyperparameters of inference that were tuned by experiment, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # The search.
    # The mixture weight of letter frequency, which ranks the letters that no spelling contains.
    frequency_share: float = 1e-4

    # The speller. It is the slowest stage, so it runs only where it can change a game's result.
    # It runs on late boards, where blanks + lives is at most this. Games are lost on those.
    late: int = 7
    # Skip a board if a hit or a win has probability at least 1 - this * `search.least_weight`,
    # since the speller would seldom change the result.
    settled_margin: int = 3
    # The most spellings to rescore for one board. More do not raise the win rate.
    shortlist: int = 32
    # The fraction of the speller's correction that the board network has made already.
    overlap: float = 0.5

    # The listed words.
    # The prior probability that the secret is listed: by default, and with `unseen`.
    # The latter is not zero, because zero would lose nearly every listed secret.
    listed_prior: float = 0.9
    unseen_prior: float = 0.01
    # A floor on the posterior of the listed words that fit, when a listed secret is expected. A
    # long list gives each word less probability than the search gives a short non-word ("malad").
    least_listed_share: float = 0.8

    # The choice of a letter.
    # A letter with at least this probability is guessed without a lookahead.
    sure: float = 0.97
    # The weight of hit probability relative to lookahead wins. It covers secrets outside the beam.
    hit_bonus: float = 0.1
    # The weight of a nat of information relative to a hit. It decides the opening guesses, when
    # the beam holds too few of the spellings for the lookahead to tell letters apart.
    information: float = 0.6
    # If one word has more than this share of the listed words' probability, guess only its
    # letters, since a hint that shows one word and guesses against it looks broken.
    favourite_share: float = 0.5

    # Phrases.
    # The lookahead samples this many spellings of a phrase, times the beam width.
    phrase_samples: int = 2
    # The prior odds that adjacent words are a bigram from books, or WordNet, and not independent.
    book_pair_odds: float = 0.25
    wordnet_pair_odds: float = 0.4
    # People pick rarer pairs than they write, so a bigram's count is raised to this power.
    book_pair_power: float = 0.5
    # WordNet has no counts, so use the product of the two words' probabilities, to this power.
    wordnet_pair_power: float = 0.3

    # Clues.
    # The prior probability that the secret matches its clue. Below 1, a wrong clue costs little.
    clue_trust: float = 0.8
    # The same prior for each word of a phrase. It is lower, since many are like "of" and "the".
    phrase_clue_trust: float = 0.3
    # The inverse temperature on likeness, the cosine between a word's embedding and the clue's.
    clue_sharpness: float = 20.0
    # Likeness is capped here, or the word "animal" would take all the probability for "Animals".
    most_likeness: float = 0.5
    # Words that come with a clue are rarer than others, so familiarity is raised to this power.
    clue_familiarity_power: float = 0.5
    # The weight of an inflected form: "Animals" means "camel", though "barks" is just as similar.
    clue_inflected_weight: float = 0.2
    # How many of the most familiar words of each length to embed. 1,000 take a CPU second.
    embedded_words: int = 8000

    # Kinds: the WordNet categories, such as "insect", that a clue refers to.
    # The mixture weight of the kinds' members, given a true clue. The rest goes by likeness.
    kind_share: float = 0.85
    # `kind_share` is scaled by n / (n + this), where n sums the membership weights of the words
    # of the board's length. So an uncertain kind gets little weight.
    few_members: float = 0.3
    # A clue that names no kind matches the kinds whose names have a cosine with it above this.
    kind_likeness: float = 0.6
    # If the clue is a classroom topic, the weight of WordNet's members relative to its own words.
    beside_topic: float = 0.5
    # A member's weight is its sense's frequency to this power: "queen" is only rarely an insect.
    sense_power: float = 0.5
    # `clue_sharpness` for a kind's members. It favours typical members, and the intended sense.
    kind_sharpness: float = 7.0
    # How many words of each length are searched for members.
    clue_candidates: int = 50_000
    # The likeness assumed for a member that is too rare to be embedded.
    rare_likeness: float = 0.2

    # The prior over the secrets that people pick.
    # The probability that a one-word secret is drawn uniformly from the most familiar words.
    everyday_share: float = 0.6
    # The probability of each `extra` entry, about a very familiar word's, and a cap on their sum.
    extra_share: float = 0.002
    most_extra_share: float = 0.5

    def prior(self, unseen: bool) -> float:
        """Return the prior probability that the secret is listed."""
        return self.unseen_prior if unseen else self.listed_prior


TUNING = Tuning()
