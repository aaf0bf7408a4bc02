"""What was played and what each guesser is, in words for a reader who has not seen the docs."""

from hangman.evaluation.contest import Contest
from hangman.evaluation.lineup import Lineup, brings_no_list
from hangman.evaluation.summary import Summary, distinct, shortened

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
PART_NAMES = {"speller": "speller", "network": "board network", "lookahead": "lookahead"}
SPLIT_NOTES = {
    "train": "The secrets are training words: the networks learnt from them, and the baselines and "
    "the search's tables are made from them. A lead over the test split is what was memorised.",
    "validation": "No network learnt from the secrets, but training chose its best model by them, "
    "so the test split is the fairer one.",
}


def description(lineup: Lineup, contest: Contest, summaries: dict[str, Summary]) -> str:
    """The sentences at the top of the report."""
    config, data = lineup.config, lineup.config.data
    source = data.test or f"the {data.split} split of {contest.name}"
    lives = "1 life" if config.lives == 1 else f"{config.lives} lives"
    sentences = [f"{secrets_text(contest)} from {source}, with {lives}."]
    if contest.name is None:
        sentences.append("The guessers play with no word list.")
    else:
        known = contest.name if data.test else "that list"
        sentences.append(f"The guessers know {len(contest.known):,} words of {known}.")
    if contest.clues is not None:
        users = [name for name, summary in summaries.items() if summary["used_clues"]]
        others = "; the others played without" if len(users) < len(summaries) else ""
        sentences.append(
            f"{int(contest.clues.any(1).sum()):,} of the secrets have a clue. "
            f"The clues were given to {' and '.join(users)}{others}."
        )
    if data.split in SPLIT_NOTES:
        sentences.append(SPLIT_NOTES[data.split])
    for ckpt in dict.fromkeys(lineup.networks.values()):
        model = lineup.models[ckpt]
        if not data.test and model.digest != contest.words.digest and brings_no_list(model):
            sentences.append(
                f"The model {ckpt} learnt from another list, which may hold some of these words."
            )
    return " ".join(sentences)


def secrets_text(contest: Contest) -> str:
    """Such as "2,000 unseen secrets"."""
    config, count = contest.config, len(contest.secrets)
    kind = {"people": "people's", "listed": "listed"}.get(config.secrets)
    return f"{count:,} {kind or ('unseen' if contest.is_unseen else 'training')} secrets"


def labels_of(lineup: Lineup) -> dict[str, str]:
    """What a reader sees in place of each name."""
    labels, entrants = {name: name for name in lineup.names}, lineup.submissions
    for by_pattern in (True, False):  # a teacher's own solution shares no folder with the class
        paths = [n for n, each in entrants.items() if each.by_pattern == by_pattern]
        labels |= shortened([path for path in paths if by_pattern or "/" in path])
    for name, ablation in lineup.ablations.items():
        labels[name] = f"{ablation.of} without its {PART_NAMES[ablation.part]}"
    return distinct(labels)


def about(name: str, lineup: Lineup, summary: Summary) -> str:
    if submission := lineup.submissions.get(name):
        if submission.missing:
            return "A student's folder that lacks the file."
        manner = "many games at once" if submission.batched else "one game at a time"
        return f"A user's function, which played {manner} from a process of its own."
    if name in BUILT_IN:
        return BUILT_IN[name]
    if ablation := lineup.ablations.get(name):
        return f"As {ablation.of}, without its {PART_NAMES[ablation.part]}."
    ckpt = lineup.networks[name]
    model = lineup.models[ckpt]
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
