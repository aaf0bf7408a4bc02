"""Rebuild src/hangman/play/languages/pictured_lists/: each language's words for what emoji show.

    npm install cldr-annotations-full@48.2.0
    apt install unicode-data wordnet-base
    python data/build_pictured.py node_modules/cldr-annotations-full

CLDR gives every emoji keywords in every language. So each emoji is filtered once, by its English
keywords, and the result carries over to languages whose lists nobody has reviewed.
"""

import json
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

import wordfreq
from build_wordnet import THINGS, senses
from simplemma.strategies import DefaultDictionaryFactory

from hangman.play.languages.catalogue import ENGLISH, LANGUAGES, Language
from hangman.play.languages.classroom import is_offensive
from hangman.play.languages.vocabulary import LEMMA_CODES, LOCALES, cldr_names
from hangman.words.alphabet import Alphabet, words_in
from hangman.words.loading import load_words

OUT = Path(__file__).parents[1] / "src/hangman/play/languages/pictured_lists"

# Groups and subgroups of emoji-test.txt.
NATURE_GROUPS = {"Animals & Nature", "Food & Drink"}
THING_GROUPS = NATURE_GROUPS | {"Travel & Places", "Activities", "Objects"}
THING_GROUPS |= {"body-parts", "person-role", "person-sport"}
UNFIT_GROUPS = {"face-unwell", "face-negative", "medical", "place-religious", "religion"}
# An emoji or a WordNet sense is unsuitable for a class if one of its English words starts with one
# of these stems. Model-labelled.
UNFIT = re.compile(
    r"\b(ethnic|tribe|tribal|racial|slave|ghetto|gyps|nomad|indigenous"  # peoples
    r"|relig|church|christ|cathol|jew(?!el)|juda|islam|muslim|hindu|buddh|shinto|temple|pray"
    r"|worship|sacred|holy|god|priest|clerg|bishop|monks?\b|nuns?\b|bibl|hijab|turban|angels?\b"
    r"|disease|ill\b|illness|sick|infect|inflamm|virus|bacteri|tumor|disorder|injur|wound"
    r"|disab|accessib|blind|deaf|prosthe|medic|drug|surg|patholog|abnormal|vomit"  # illness
    r"|kill|murder|assassin|dead|death|dying|corpse|funeral|burial|graves?\b|tomb|coffin|execut"
    r"|slaughter|poison|weapon|guns?\b|firearm|bomb|explosive|missile|wars?\b|warfare|battle"
    r"|military|soldier|tortur|punish|prison|blood"  # killing
    r"|sex|genital|breast|buttock|underwear|undergarment|bikini|prostitut|offensive|obscen|slur"
    r"|feces|excre|urin|toilet|alcohol|liquor|booze|beer|wine|tobacco|cigar|gambl|gay|lgbt)",
    re.IGNORECASE,
)
# English words that pass every rule here but are still unsuitable. Model-labelled.
UNFIT_ENGLISH = """arrest asylum belfry bologna chalice chopper cleaver cognac coke crossbow dinghy
embryo entrails fatherland fetus gunpowder hash holster infirmary inhaler innards knickers mike
mongrel orifice pacemaker poacher predator pub pueblo pulpit redhead relic sheath shrapnel splint
sucker teat thong ventilator wellington witch"""
# Unsuitable German words, including names: every German noun is capitalised, so the rule on
# capitals does not catch them.
UNFIT_GERMAN = """aida anden arktis aussterben blasen blöd bro bundesliga casino champagner dick
dummkopf giftig hexe hexer juhu krankenpfleger krankenschwester krankenwagen london mahnwache messi
miau parasit pickel piep psst pumps sake saturn sau sekt selters sputnik sticks thanksgiving uni
dumm vespa wau wuff"""
NOUNS = range(3, 29)  # WordNet's lexicographer files for nouns
BODY_AND_CHEMISTRY = {8, 27}  # the files for body parts and substances: too many are medical
MIN_ZIPF = 2.5  # on wordfreq's Zipf scale: once in three million words
COMMON_GRADE = 20  # in english.txt: SCOWL's sizes up to 35
# A word that shares this many first letters with a country's or a language's name is dropped, since
# it probably names a people.
NAME_STEM = 5


def main(cldr: str, shared: str = "/usr/share") -> None:
    groups = dict(emoji_groups(Path(shared, "unicode/emoji/emoji-test.txt")))
    english = keywords(Path(cldr), ENGLISH)
    things = {emoji for emoji in english if groups.get(emoji, set()) & THING_GROUPS}
    nature = {emoji for emoji in things if groups[emoji] & NATURE_GROUPS}
    unfit = {
        emoji
        for emoji, words in english.items()
        if groups.get(emoji, set()) & UNFIT_GROUPS or any(map(UNFIT.match, words))
    }
    # Not every script has capitals, so use the English keywords to find emoji with proper names.
    named = {emoji for emoji in things if any(word[0].isupper() for word in english[emoji])}

    for language in LANGUAGES.values():
        own = keywords(Path(cldr), language)
        lower = Alphabet(language.letters).lower
        candidates = {word for emoji in things - unfit - named for word in own.get(emoji, [])}
        barred = {lower(word) for emoji in unfit for word in own.get(emoji, [])}
        if language == ENGLISH:
            candidates, barred = english_words(Path(shared, "wordnet"), candidates, barred)
        elif language.code == "de":
            barred.update(UNFIT_GERMAN.split())
        secrets = set(common_base_forms(candidates, language)) - barred
        known = {
            w for emoji in things for text in own.get(emoji, []) for w in words_in(lower(text))
        }
        natural = {lower(word) for emoji in nature for word in own.get(emoji, [])} & known
        write(language, secrets=secrets, others=known - secrets, nature=natural)
    (OUT / "LICENSE-CLDR").write_bytes(Path(cldr, "LICENSE").read_bytes())


def emoji_groups(path: Path) -> Iterator[tuple[str, set[str]]]:
    """Yield each emoji with the names of its group and its subgroup."""
    headings = {}
    for line in path.read_text("utf-8").splitlines():
        if heading := re.fullmatch("# (group|subgroup): (.*)", line):
            headings[heading[1]] = heading[2]
        elif emoji := re.search(r"; fully-qualified +# (\S+)", line):
            yield emoji[1].replace("\ufe0f", ""), set(headings.values())


def keywords(cldr: Path, language: Language) -> dict[str, list[str]]:
    locale = {"nb": "no"}.get(language.code) or LOCALES.get(language.code, language.code)
    text = (cldr / "annotations" / locale / "annotations.json").read_text("utf-8")
    entries = json.loads(text)["annotations"]["annotations"]
    return {emoji: entry["default"] for emoji, entry in entries.items() if "default" in entry}


def english_words(
    wordnet: Path, candidates: set[str], barred: set[str]
) -> tuple[set[str], set[str]]:
    """Return the English candidates and barred words, refined with WordNet.

    WordNet adds more things as candidates, and bars a word if any of its senses is unsuitable.
    """
    kinds = defaultdict(list)
    for lemma, kind, definition in senses(wordnet):
        kinds[lemma].append(kind)
        if UNFIT.search(f"{lemma} {definition}"):
            barred.add(lemma)
    graded = load_words(None)
    common = graded.where(graded.weights >= COMMON_GRADE).words

    def mostly(word: str, wanted: Container[int]) -> bool:
        return 2 * sum(kind in wanted for kind in kinds[word]) > len(kinds[word])

    things = {word for word in common if mostly(word, THINGS - BODY_AND_CHEMISTRY)}
    nouns = {word for word in candidates.intersection(common) if mostly(word, NOUNS)}
    return things | nouns, barred.union(UNFIT_ENGLISH.split())


def common_base_forms(words: Iterable[str], language: Language) -> Iterator[str]:
    """Yield the common, inoffensive base forms among `words`, in lower case.

    Names, abbreviations and words that begin like a country's or a language's name are dropped.
    """
    alphabet, code = Alphabet(language.letters), language.code
    lemmas = None
    if lemma_code := LEMMA_CODES.get(code):
        lemmas = DefaultDictionaryFactory(0).get_dictionary(lemma_code)
    names = {alphabet.lower(name) for kind in cldr_names(language) for name in kind}
    stems = {name[:NAME_STEM] for name in names if len(name) >= NAME_STEM and name.isalpha()}
    for given in words:
        word = alphabet.lower(given)
        capitals = given != word and not (code == "de" and given.istitle())
        if capitals or words_in(word) != [word] or alphabet.lacks(alphabet.fold(word)):
            continue
        if word in names or word[:NAME_STEM] in stems:
            continue
        if is_offensive(word, code) or UNFIT.match(word):  # many languages borrow UNFIT's stems
            continue
        is_base_form = lemmas is None or lemmas.get(given) == given
        if len(word) > 2 and is_base_form and wordfreq.zipf_frequency(word, code) >= MIN_ZIPF:
            yield word


def write(language: Language, **lists: set[str]) -> None:
    text = "# From Unicode CLDR's emoji keywords. data/build_pictured.py writes this file.\n"
    for name, words in lists.items():
        text += f'\n{name} = """\n{textwrap.fill(" ".join(sorted(words)), 100)}\n"""\n'
    OUT.mkdir(exist_ok=True)
    (OUT / f"{language.code}.toml").write_text(text, "utf-8", newline="\n")
    print(language.code, *map(len, lists.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
