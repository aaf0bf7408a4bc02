"""What was played and what each guesser is, in words for a reader who has not seen the docs."""

from hangman.evaluation.entrants.notices import isolation_sentence
from hangman.evaluation.players import Players, brings_no_list
from hangman.evaluation.summary import Summary, distinct, shortened
from hangman.evaluation.testset import TestSet

BUILT_IN = {
    "random": "Any letter that it has not tried.",
    "unigram": "The letters in order of their frequency in the list.",
    "length": "The letters in order of their frequency among listed words of the secret's length.",
    "pattern": "The commonest letter in listed words that have the revealed letters. "
    "This is the Trexquant challenge's own baseline.",
    "ngram": "A vote: each five-slot window of the board names the letter that most often fills "
    "it in the list.",
    "search": "The listed words that fit the board, and a beam search for unlisted spellings "
    "under Kneser-Ney letter models. It uses no network.",
}
GIVEN = {
    "built_in": "A Guesser, with its own words. None of the secrets is among them.",
    "module": "A user's network, which played the letter with the highest logit.",
    "function": "A user's function, which played one game at a time.",
}
PART_NAMES = {"speller": "speller", "network": "board network", "lookahead": "lookahead"}
SPLIT_NOTES = {
    "train": "The secrets are training words: the networks learnt from them, and the baselines and "
    "the search's tables are made from them. A lead over the test split is what was memorised.",
    "validation": "No network learnt from the secrets, but training chose its best model by them, "
    "so the test split is the fairer one.",
}


def description(players: Players, test_set: TestSet, summaries: dict[str, Summary]) -> str:
    """The sentences at the top of the report."""
    data = players.config.data
    source = data.test or f"the {data.split} split of {test_set.name}"
    sentences = [subject(test_set, f" from {source}") + "."]
    who = "The built-in guessers" if players.callables else "The guessers"
    if test_set.name is None:
        sentences.append(f"{who} play with no word list.")
    else:
        known = test_set.name if data.test else "that list"
        sentences.append(f"{who} know {len(test_set.known):,} words of {known}.")
    if test_set.clues is not None:
        users = [name for name, summary in summaries.items() if summary["used_clues"]]
        others = "; the others played without" if len(users) < len(summaries) else ""
        sentences.append(
            f"{int(test_set.clues.any(1).sum()):,} of the secrets have a clue. "
            f"The clues were given to {' and '.join(users)}{others}."
        )
    if data.split in SPLIT_NOTES:
        sentences.append(SPLIT_NOTES[data.split])
    for ckpt in dict.fromkeys(players.networks.values()):
        model = players.models[ckpt]
        is_other = model.digest not in ("", test_set.words.digest)  # a new network names no list
        if not data.test and is_other and brings_no_list(model):
            sentences.append(
                f"The model {ckpt} learnt from another list, which may hold some of these words."
            )
    return " ".join(sentences)


def subject(test_set: TestSet, source: str = "") -> str:
    """Such as "2,000 unseen secrets, with 6 lives"."""
    count, lives = len(test_set.secrets), test_set.config.lives
    secrets = f"{count:,} {test_set.kind} secret{'s' * (count > 1)}{source}"
    return f"{secrets}, with {'1 life' if lives == 1 else f'{lives} lives'}"


def labels_of(players: Players) -> dict[str, str]:
    """What a reader sees in place of each name."""
    labels, entrants = {name: name for name in players.names}, players.submissions
    for by_pattern in (True, False):  # a teacher's own solution shares no folder with the class
        paths = [n for n, each in entrants.items() if each.by_pattern == by_pattern]
        labels |= shortened([path for path in paths if by_pattern or "/" in path])
    for name, ablation in players.ablations.items():
        labels[name] = f"{ablation.of} without its {PART_NAMES[ablation.part]}"
    return distinct(labels)


def about(name: str, players: Players, summary: Summary) -> str:
    if submission := players.submissions.get(name):
        if submission.missing:
            return "A student's folder that lacks the file."
        manner = "many games at once" if submission.batched else "one game at a time"
        return f"A user's function, which played {manner}. {isolation_sentence(summary)}".strip()
    if name in players.built_in:
        return BUILT_IN[players.built_in[name]]
    if name in players.callables:
        return GIVEN[summary["kind"]]
    if ablation := players.ablations.get(name):
        return f"As {ablation.of}, without its {PART_NAMES[ablation.part]}."
    ckpt = players.networks[name]
    model = players.models[ckpt]
    tuned = f" It was fine-tuned from {model.origin['name']}." if model.origin else ""
    settings, networks = summary["settings"], []
    if settings["network"]:
        job = (
            "corrects the search's chances" if model.network.config.evidence else "reads the board"
        )
        networks.append(f"its board network, which {job}")
    if settings.get("speller"):
        networks.append("its speller, which weighs whole spellings late in a game")
    return f"The model {ckpt}, with {', and '.join(networks) or 'its networks turned off'}.{tuned}"


def settings_text(summary: Summary) -> str:
    """Such as "order 7, beam 256, lookahead 5". It is empty for a guesser with no settings."""
    parts = []
    settings = summary.get("settings", {})
    if summary.get("network_alone"):
        parts, settings = ["the network alone, with no search"], {}
    for key, value in settings.items():
        shown = ("on" if value else "off") if isinstance(value, bool) else value
        parts.append(f"{key.replace('_', ' ')} {shown}")
    if summary["used_clues"]:
        parts.append("with clues")
    if limits := summary.get("limits"):
        parts.append("{timeout:g} s for a guess, {load_timeout:g} s to load".format(**limits))
    return ", ".join(parts)
