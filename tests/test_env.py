"""The Gymnasium environment."""

import numpy as np
import pytest
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from hangman import HangmanError, Round
from hangman.env import HangmanEnv


def shown(env, slots):
    return "".join([*env.alphabet, "_", ""][code] for code in slots)


def test_it_follows_the_rules_and_resets_on_the_next_step():
    env, draw = HangmanEnv(["banana", "wrote"], num_envs=8, lives=3), np.random.default_rng(0)
    seen, info = env.reset(seed=0)
    rounds, results = [None] * 8, []
    for _ in range(150):
        assert (
            env.observation_space.contains(seen) and (info["action_mask"] == ~seen["guessed"]).all()
        )
        for row, slots in enumerate(seen["slots"]):
            word = "banana" if len(shown(env, slots)) == 6 else "wrote"
            game = rounds[row] = rounds[row] or Round(word, 3)
            assert (shown(env, slots), seen["lives"][row]) == (game.board, game.lives)
        actions = (draw.random(info["action_mask"].shape) * info["action_mask"]).argmax(1)
        seen, rewards, ended, truncated, info = env.step(actions)
        for row, game in enumerate(rounds):
            if game.over:
                assert not (rewards[row] or ended[row] or seen["guessed"][row].any())
                rounds[row] = None
                continue
            game.guess(env.alphabet[actions[row]])
            assert (rewards[row], ended[row]) == (game.status == "won", game.over)
            results += [game.status] * game.over
        assert not truncated.any()
    assert set(results) == {"won", "lost"}


def test_it_deals_the_train_split_and_a_seed_the_same_words(words):
    def dealt(seed):
        env = HangmanEnv(words, 64, lives=26)
        env.reset(seed=seed)
        found = []
        for letter in range(26):
            seen, rewards, *_ = env.step(np.full(64, letter))
            found += [shown(env, slots) for slots in seen["slots"][rewards == 1]]
        return found

    assert dealt(0) == dealt(0) != dealt(1)
    assert len(dealt(0)) >= 64 and set(dealt(0)) <= set(words.part("train").words)


def test_gymnasiums_wrappers_take_it_and_a_repeated_letter_is_a_miss():
    env = DictInfoToList(RecordEpisodeStatistics(HangmanEnv(["banana"], 2, lives=2)))
    env.reset()
    *_, infos = [env.step(np.zeros(2, int)) for _ in range(3)][-1]
    assert (infos[0]["episode"]["l"], infos[0]["episode"]["r"]) == (3, 0)


@pytest.mark.parametrize("actions", [[0], [0, 3], [-1, 0], [0.5, 1]])
def test_what_is_no_letter_for_each_game_is_refused(actions):
    env = HangmanEnv(["banana"], 2)
    env.reset()
    with pytest.raises(HangmanError, match="2 actions.* 0 to 2"):
        env.step(np.array(actions))
