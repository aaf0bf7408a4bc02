"""Which guessers a report compares: the pairs that a reader would ask about, and no others."""

from itertools import combinations, pairwise, product

from hangman.evaluation.lineup import Lineup

FEW = 4  # users' guessers; more of them are a class, as are any that a pattern found


def pairs_to_compare(lineup: Lineup, ranks: dict[str, int]) -> list[tuple[str, str]]:
    users = lineup.submissions
    played = [name for name in lineup.names if not (name in users and users[name].missing)]
    # An ablation answers one question, so it meets a baseline only if the user chose that.
    whole = [name for name in played if name not in lineup.ablations]
    in_class = [name for name in users if users[name].by_pattern or len(users) > FEW]
    outside_class = [name for name in whole if name not in in_class]
    models = [name for name in whole if name in lineup.networks]

    pairs = [(name, ablation.of) for name, ablation in lineup.ablations.items()]
    pairs += product(played if lineup.config.baseline else whole, [lineup.baseline])
    pairs += product(models, ["search"] if "search" in played else [])
    pairs += [(later, earlier) for earlier, later in combinations(models, 2)]
    pairs += product([name for name in outside_class if name in users], outside_class)
    pairs += pairwise(sorted(outside_class, key=ranks.__getitem__))  # is the order real?

    distinct: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        distinct.setdefault(frozenset(pair), pair)
    return [(first, second) for first, second in distinct.values() if first != second]
