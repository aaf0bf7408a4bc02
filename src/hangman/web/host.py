"""One guesser's answers to the API's requests."""

import threading
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from hangman import __version__
from hangman.languages.catalogue import LANGUAGES, Language
from hangman.play.deck import Deck
from hangman.play.dialogue import Dialogue
from hangman.play.guesser import Guesser
from hangman.play.notation import Position
from hangman.play.race import Rules, Solo, Standing
from hangman.play.rival import Rival
from hangman.web.schemas import (
    HintReply,
    HintRequest,
    Info,
    RaceRequest,
    RoundRequest,
    TurnReply,
    TurnRequest,
)
from hangman.words.alphabet import Alphabet, is_letter

Prepare = Callable[[str], Guesser]  # makes a language's guesser, from its code


@dataclass(frozen=True)
class HostedList:
    """What a server adds to its user's own list, so that visitors can play it fairly."""

    clues: Mapping[str, str]  # by secret
    language: Language | None  # its alphabet is the keyboard, and its guesser races
    prepare: Prepare


class Host:
    def __init__(
        self,
        guesser: Guesser,
        lives: int,
        languages: dict[str, str],
        hosted: HostedList | None = None,
    ) -> None:
        self._guesser, self._lives, self._hosted = guesser, lives, hosted
        self._alphabet = Alphabet(guesser.alphabet)
        self._rules = Rules(lives, _keyboard(guesser, hosted))
        self._first_race = threading.Lock()  # a class begins all at once
        self.info = Info(
            version=__version__,
            alphabet=guesser.alphabet,
            keyboard=self._rules.alphabet,
            words=guesser.word_count,
            lives=lives,
            language=guesser.language,
            languages=languages,
            clean=guesser.clean,
            takes_clues=guesser.takes_clues,
            hosts_list=hosted is not None,
        )

    def hint(self, request: HintRequest) -> HintReply:
        pattern, guessed = request.pattern, request.guessed
        start = request.starting_lives or self._lives
        position = Position.read(pattern, guessed, self._alphabet, request.lives, start)
        hint = self._guesser.hint(pattern, guessed, position.lives, clue=request.clue)
        reply = HintReply(**hint.to_json(), misses=position.misses)
        if position.lost:
            reply.lives, reply.wins = 0, []
        return reply

    def turn(self, request: TurnRequest) -> TurnReply:
        game = Dialogue.begin(request.shape or str(request.length), self._lives)
        for answer in request.answers:
            game = game.answered(answer.letter, answer.slots)
        status, advice = game.status(self._guesser.alphabet), None
        if status == "playing":
            # Not as an exact board: the visitor filled it in, and may have overlooked a letter.
            mask = game.board.replace(" ", "/")
            hint = self._guesser.hint(mask, list(game.guessed), game.lives, clue=request.clue)
            advice = HintReply(**hint.to_json(), misses=len(game.misses))
        board = self._alphabet.lower(game.board)  # a Greek word ends in ς
        return TurnReply(
            board=board, lives=game.lives, misses=game.misses, status=status, hint=advice
        )

    def round(self, request: RoundRequest) -> Solo:
        adviser = self._guesser if request.hint else None
        return self._rules.solo(self._deck[request.number], self._guesses(request), adviser)

    def race(self, request: RaceRequest) -> Standing:
        secret = self._deck[request.number]
        with self._first_race:
            rival = self._rival
        return self._rules.race(secret, self._guesses(request), rival.play(secret))

    def _guesses(self, request: RaceRequest) -> list[str]:
        guesses = request.guesses
        # Composing is kept to a run that needs it: two guesses of Hindi could join into one.
        if isinstance(guesses, str) and Alphabet(self._rules.alphabet).lacks(guesses):
            guesses = unicodedata.normalize("NFC", guesses)
        return list(guesses)

    @cached_property
    def _deck(self) -> Deck:
        return Deck(self._guesser, self._hosted.clues if self._hosted else {})

    @cached_property
    def _rival(self) -> Rival:
        """A guesser that knew a short list could not be beaten, so the language's own races."""
        hosted = self._hosted
        if hosted and hosted.language:
            return Rival(hosted.prepare(hosted.language.code), self._lives, self._guesser)
        return Rival(self._guesser, self._lives, self._guesser)


def _keyboard(guesser: Guesser, hosted: HostedList | None) -> str:
    """The letters in the language's order. A list gets them all, and any that only it has."""
    if hosted and hosted.language:
        whole = Alphabet("".join(filter(is_letter, hosted.language.letters)))
        return whole.letters + "".join(whole.lacks(whole.fold(guesser.alphabet)))
    order = LANGUAGES[guesser.language].letters if guesser.language else ""
    return "".join(sorted(guesser.alphabet, key=(order + guesser.alphabet).index))
