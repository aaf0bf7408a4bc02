"""A GPU's code paths, without a GPU. The meta device stands in: it has shapes, but no values."""

from contextlib import nullcontext

import torch
from conftest import prepared
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

META, aten = torch.device("meta"), torch.ops.aten


class Counter(TorchDispatchMode):
    """Counts the operations launched on the device, and those that would wait for it.

    One whose result's shape depends on values, such as `nonzero` or indexing by a mask, would wait
    too. On the meta device it raises, as does mixing two devices, and so fails the test.
    """

    launches = waits = uploads = 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        keywords = keywords or {}
        there = any(getattr(leaf, "is_meta", False) for leaf in tree_leaves(arguments))
        if there and operation is aten._local_scalar_dense.default:
            self.waits += 1
            return 1
        if operation is aten._to_copy.default and (target := keywords.get("device")):
            if there and target.type == "cpu":
                self.waits += 1
                return torch.zeros(arguments[0].shape, dtype=arguments[0].dtype)
            self.uploads += not there and target == META
            self.waits += not there and target == META and not keywords.get("non_blocking")
        self.launches += there and not operation.is_view
        return operation(*arguments, **keywords)


def one_launch(rnn, packed):
    """cuDNN runs a whole layer as one operation, which the meta device would take apart."""
    state = packed.data @ rnn.weight_ih_l0[: 2 * rnn.hidden_size].T
    return packed._replace(data=state), None


def test_a_training_step_seldom_waits_for_the_device(tiny, words, monkeypatch):
    monkeypatch.setattr(torch.nn.LSTM, "forward", one_launch)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    module = prepared(tiny, words).to(META)
    optimizer = module.configure_optimizers()

    def step():
        loss = module.board_losses(module.data.simulator.dealer.batch())["loss"]
        if module.speller:
            loss = loss + module.speller_loss(module.speller, 0)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimizer.step()

    with Counter():
        step()  # the first makes the optimizer's state
    with Counter() as counter:
        step()
    assert counter.waits == 1 and 100 < counter.launches < 3000  # the logits come back
