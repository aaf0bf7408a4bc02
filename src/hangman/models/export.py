"""ONNX export of a BiLSTM. onnxruntime runs the result without this package."""

import io
import warnings
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from hangman.models.layers import Layout, override_layout
from hangman.models.network import as_logits
from hangman.runtime.errors import HangmanError

OPSET = 18
LARGE_TENSOR = 2**22  # elements; only a window table is larger


def to_onnx(network: nn.Module, alphabet: str) -> bytes:
    """Serialize `network` to ONNX. The metadata holds `alphabet`, whose length encodes a blank."""
    try:
        import onnx
    except ImportError:
        raise HangmanError("Exporting needs the extra `onnx`; see the README.") from None
    letters, file = len(alphabet), io.BytesIO()
    example = torch.full((2, 5), letters), torch.zeros(2, letters).bool(), torch.full((2,), 6)
    rows, both = {0: "boards"}, {0: "boards", 1: "length"}
    axes = {"slots": both, "guessed": rows, "lives": rows}
    axes |= {"slot_logits": both, "letter_logits": rows}
    with warnings.catch_warnings(action="ignore"):  # the tracer warns about our code, not a user's
        torch.onnx.register_custom_op_symbolic("aten::expm1", _expm1, OPSET)
        torch.onnx.export(
            _ExportWrapper(deepcopy(network).cpu().float()).eval(),
            example,
            file,  # type: ignore[arg-type]
            input_names=list(axes)[:3],
            output_names=list(axes)[3:],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,  # the dynamo exporter makes an LSTM's sequence length static
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {"alphabet": alphabet})
    _store_in_float16(model.graph)
    return model.SerializeToString()


def _store_in_float16(graph: Any) -> None:
    """Store large tensors, and any that convert exactly, in float16, with a cast to float32."""
    from onnx import TensorProto, helper, numpy_helper

    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            name, weights = tensor.name, numpy_helper.to_array(tensor)
            half = weights.astype("float16")
            if weights.size > LARGE_TENSOR or (half == weights).all():
                tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.float16"))
                cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
                graph.node.insert(0, cast)


def _expm1(graph: Any, x: Any) -> Any:
    """Emit expm1, which ONNX lacks, as tanh(x / 2) * (exp(x) + 1), which is accurate near zero."""
    half, one = (graph.op("Constant", value_t=torch.tensor(value)) for value in (0.5, 1.0))
    tanh, exp = graph.op("Tanh", graph.op("Mul", x, half)), graph.op("Exp", x)
    return graph.op("Mul", tanh, graph.op("Add", exp, one))


class _ExportWrapper(nn.Module):
    """A wrapper that runs a network on unpadded boards, and always returns both kinds of logits."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, slots: Tensor, guessed: Tensor, lives: Tensor) -> tuple[Tensor, Tensor]:
        with override_layout(_UnpaddedLayout):
            output = self.network(slots, guessed, lives)
        has_both = isinstance(output, tuple) and all(part is not None for part in output)
        return output if has_both and len(output) == 2 else as_logits(output, slots, guessed)


class _UnpaddedLayout(Layout):
    """A traceable layout for boards of equal length, computed from the input's shape alone."""

    def __init__(self, slots: Tensor) -> None:
        self.boards, self.length = slots.shape
        self.selects_rows, self.inside = False, slots >= 0
        self.board = (torch.arange(self.boards)[:, None] + 0 * slots).flatten()
        self.slot = (torch.arange(self.length) + 0 * slots).flatten()
        self.from_end = self.length - 1 - self.slot

    def pad(self, flat: Tensor, length: int | None = None) -> Tensor:
        return flat.reshape(self.boards, self.length, flat.shape[1])

    def board_sums(self, flat: Tensor) -> Tensor:
        return self.pad(flat).sum(1)

    def run_rnn(self, rnn: nn.RNNBase, flat: Tensor) -> Tensor:
        return rnn(self.pad(flat).transpose(0, 1))[0].transpose(0, 1).flatten(0, 1)
