"""Export the stream model's parts from torch, as graphs of any size that take their weights.

    python -m scripts.export_graphs [FOLDER]

Run it after a change to the network. A test compares what the two runtimes compute.
"""

import io
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from msgspec.structs import replace
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from torch import Tensor, nn
from torch.onnx.utils import register_custom_op_symbolic
from transformers import BertConfig, BertModel

from corefbench.baselines.pieces import WordPieces
from corefbench.baselines.stream.encoding import project, transform
from corefbench.baselines.stream.model import StreamModel
from corefbench.baselines.stream.onnx_model import GRAPHS
from corefbench.baselines.stream.settings import CPU
from corefbench.baselines.training.encoders import Encoder

OPSET = 20
SIZE, HEAD, PIECES = 12, 5, 7


class _Part(nn.Module):
    """Takes the model's weights after its inputs, so that the graph knows none of their sizes."""

    def __init__(self, model: StreamModel, compute: Callable[..., Any]) -> None:
        super().__init__()
        self.compute = partial(compute)
        places = (name.rpartition(".") for name in model.state_dict())
        self.places = [(model.get_submodule(module), name) for module, _, name in places]

    def forward(self, *inputs: Tensor) -> Any:
        count = len(inputs) - len(self.places)
        for (module, name), weight in zip(self.places, inputs[count:], strict=True):
            vars(module)[name] = weight
        return self.compute(*inputs[:count])


def _summed_rows(graph: Any, table: Any, entries: Any, *_: Any) -> Any:
    """In place of torch's loop over the bags, which are all of one length."""
    rows = graph.op("Gather", table, entries.node().inputsAt(0))
    return graph.op("ReduceSum", rows, _constant(graph, [1]), keepdims_i=0), None, None, None


def _attention(graph: Any, query: Any, keys: Any, values: Any, mask: Any, *_: Any) -> Any:
    """In place of torch's, which makes a scaled copy of all keys."""
    size = graph.op("Cast", graph.op("Shape", query, start_i=-1), to_i=onnx.TensorProto.FLOAT)
    query = graph.op("Div", query, graph.op("Sqrt", size))
    scores = graph.op("MatMul", query, graph.op("Transpose", keys, perm_i=[0, 1, 3, 2]))
    return graph.op("MatMul", graph.op("Softmax", graph.op("Add", scores, mask)), values)


def _constant(graph: Any, values: list[int]) -> Any:
    return graph.op("Constant", value_t=torch.tensor(values))


def _export(
    model: StreamModel, compute: Callable[..., Any], inputs: Sequence[Tensor]
) -> onnx.ModelProto:
    named = {f"input{number}": array for number, array in enumerate(inputs)} | model.state_dict()
    axes = {name: {n: f"{name} {n}" for n in range(array.dim())} for name, array in named.items()}
    file = io.BytesIO()
    torch.onnx.export(
        _Part(model, compute),
        tuple(named.values()),
        file,  # type: ignore[arg-type]
        input_names=[*named],
        dynamic_axes=axes,
        opset_version=OPSET,
        dynamo=False,  # The newer exporter fixes the sizes of the weights.
    )
    exported = onnx.load_from_string(file.getvalue())
    del exported.graph.value_info[:]
    for value in [*exported.graph.input, *exported.graph.output]:
        value.type.tensor_type.ClearField("shape")
    for node in exported.graph.node:
        node.ClearField("doc_string")
    return exported


def _toy_model() -> StreamModel:
    sizes: Any = {"hidden_size": SIZE, "num_attention_heads": 2, "intermediate_size": 20}
    network: Any = BertModel(BertConfig(vocab_size=9, num_hidden_layers=1, **sizes), False)
    special = dict.fromkeys(["cls_token", "sep_token", "pad_token", "unk_token"], "a")
    pieces = WordPieces(Tokenizer(WordLevel({"a": 0}, "a")).to_str(), special)
    settings = replace(CPU, head_size=HEAD, standardise=True)
    return StreamModel(Encoder(network, None, pieces), settings, names=True).eval()  # type: ignore[arg-type]


def export_graphs(folder: Path) -> None:
    model = _toy_model()
    encoder, layer = model.encoder, model.encoder.network.encoder.layer[0]

    def whole_layer(states: Tensor, *cache_and_mask: Tensor) -> tuple[Tensor, ...]:
        attended, *cache = encoder.attend(project(layer, states), *cache_and_mask)
        return transform(layer, attended, states), *cache

    def numbers(*shape: int) -> Tensor:
        return torch.zeros(shape, dtype=torch.int64)

    def floats(*shape: int) -> Tensor:
        return torch.ones(shape)

    def states() -> Tensor:
        return floats(PIECES, SIZE)

    cache = [floats(2, 4, SIZE // 2).half() for _ in range(2)]
    vectors = [floats(count, HEAD + 2 * SIZE) for count in (4, 6)]
    tables = [numbers(4, 9), numbers(8, 9), numbers(10, 9), numbers(8), numbers(3, 10)]
    parts: dict[str, tuple[Any, list[Tensor]]] = {
        "embedder": (encoder.embed, [states(), numbers(PIECES)]),
        "layer": (whole_layer, [states(), *cache, floats(PIECES, PIECES + 4)]),
        "standardiser": (encoder.standardiser, [states()]),
        "detector": (model.detector, [states(), states(), numbers(3, PIECES), numbers(5, 9)]),
        "describer": (model.describer, [states(), numbers(7, 4), states(), floats(2, 8, SIZE)]),
        "linker": (model.linker, [*vectors, *tables]),
    }
    register_custom_op_symbolic("aten::embedding_bag", _summed_rows, OPSET)
    register_custom_op_symbolic("aten::scaled_dot_product_attention", _attention, OPSET)
    with warnings.catch_warnings(action="ignore"):
        for name, (compute, inputs) in parts.items():
            onnx.save(_export(model, compute, inputs), folder / f"{name}.onnx")


if __name__ == "__main__":
    export_graphs(Path(sys.argv[1]) if sys.argv[1:] else GRAPHS)
