"""The BiLSTM that plays alone: its windows, its teacher, and the shipped model."""

import os
import subprocess
import sys

import oracle
import pytest
import torch
from conftest import prepared, train_config

from hangman import Guesser, HangmanError
from hangman.game import CPU
from hangman.models.bilstm import Windows
from hangman.models.layers import Layout, transfer
from hangman.training.optimizer import build_optimizer
from hangman.words.alphabet import Alphabet


def rows_read(windows, alphabet, mask, slot):
    """The rows of the table that one slot reads."""
    board = oracle.boards(alphabet, (mask, ""))
    read = []
    hook = windows.table.register_forward_pre_hook(lambda _, inputs: read.extend(inputs[0]))
    windows(board.slots, Layout(board.lengths(), CPU))
    hook.remove()
    return set(read[slot].tolist())


@pytest.mark.parametrize(
    ("first", "second"),
    [("abcde_ghijk", "zbcde_ghijk"), ("c_t", "c_ts"), ("_ab", "ab_"), ("st_nd", "ts_dn")],
)
def test_two_slots_share_a_row_for_each_window_that_they_share(words, first, second):
    def plain(mask):
        text, at = f"     {mask}     ", mask.index("_") + 5
        return {(text[i : i + n], at - i) for n in range(2, 7) for i in range(at - n + 1, at + 1)}

    torch.manual_seed(0)
    windows = Windows(26, 100_000, 4, False)
    one, other = (rows_read(windows, words.alphabet, m, m.index("_")) for m in (first, second))
    assert len(one) == 20 and len(one & other) == len(plain(first) & plain(second))


def test_a_window_keeps_its_row_in_another_alphabet():
    old, new = Windows(3, 1000, 4, False), Windows(4, 1000, 4, False)
    transfer(old, "abc", new, "cxab")
    assert rows_read(old, Alphabet("abc"), "ca_a", 2) == rows_read(new, Alphabet("cxab"), "ca_a", 2)


@pytest.mark.parametrize(
    ("keys", "taught"),
    [("model=plain", True), ("model=plain data.teacher=false", False), ("model=bilstm", False)],
)
def test_a_network_with_windows_has_a_teacher_unless_told_otherwise(tiny, words, keys, taught):
    module = prepared([*tiny, *keys.split()], words)
    targets = []
    module.loss.register_forward_pre_hook(lambda _, inputs: targets.append(inputs[1].letter_probs))
    module.board_losses(module.data.simulator.dealer.batch())
    assert ((targets[0] > 0) & (targets[0] < 1)).any() == taught


@pytest.mark.parametrize("sparse", [False, True])
def test_the_tables_steps_shrink_for_a_row_that_is_met_again(sparse):
    module = torch.nn.ModuleDict({"windows": Windows(3, 2, 4, False)})
    optimizer = build_optimizer(module, train_config(["optimizer.lr=0.125"]).optimizer)
    table = module["windows"].table.weight
    for _ in range(2):
        table.grad = torch.tensor([[3.0], [0.0]]).repeat(1, table.shape[1])
        table.grad = table.grad.to_sparse(1) if sparse else table.grad
        optimizer.step()
    assert table[:, 0].tolist() == pytest.approx([-1 - 0.5**0.5, 0])


def test_the_tables_epsilon_falls_with_a_boards_gradient():
    module, config = torch.nn.ModuleDict({"windows": Windows(3, 2, 4, False)}), train_config([])
    groups = (build_optimizer(module, config.optimizer, b).param_groups for b in (384, 768, 7680))
    assert [each[2]["table_epsilon"] * 1e8 for each in groups] == pytest.approx([1, 1, 0.01])


def test_the_shipped_plain_needs_no_list_no_cache_and_no_compiling(tmp_path):
    script = """
import numba.core.event as event
with event.install_recorder("numba:compile") as compiled:
    from hangman import Guesser
    guesser = Guesser.load("plain")
    print(guesser.guess("q_estion"), guesser.hint("spelli_g").guess, len(compiled.buffer))
"""
    environment = os.environ | {"HANGMAN_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-W", "error::UserWarning", "-c", script]
    assert subprocess.check_output(command, env=environment, text=True) == "u n 0\n"
    assert not (tmp_path / "cache").exists()


def test_plain_plays_phrases_and_says_what_needs_a_list():
    guesser = Guesser.load("plain")
    assert guesser.solve("international relations").won
    hint = guesser.hint("q_ick thinking", ["quack thinking"], explain=True)
    assert hint.guess == "u" and hint.words == []
    assert [stage.acted for stage in hint.stages] == [False, True, False, False]
    assert guesser.guess("q_ite", ["qaite"]) == "u"
    for ask in (
        lambda: guesser.likeliest_words("_at"),
        lambda: guesser.words,
        lambda: Guesser.load("plain", extra=["cat"]),
    ):
        with pytest.raises(HangmanError, match="word list.*words="):
            ask()
