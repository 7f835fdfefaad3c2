"""Putting a stored model's weights into the exported graphs, and rounding the encoder's."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_empty_tensor_value_info, make_node, make_opsetid
from onnx.numpy_helper import from_array

from corefbench.baselines.migration import Arrays
from corefbench.baselines.stream.features import FEATURE_COUNTS
from corefbench.baselines.stream.inputs import table_size
from corefbench.baselines.stream.onnx_model import GRAPHS, OnnxModel, feed, new_session
from corefbench.baselines.stream.resolver import StreamResolver
from corefbench.baselines.stream.settings import Options
from corefbench.baselines.stream.stored import ENCODER, StoredModel
from corefbench.errors import CorefbenchError
from corefbench.language.tokenizer import make_utterance

_CONTRIB = "com.microsoft"
_LARGEST = 64
"""Of the rounded weights. With more, sums would overflow on an x86 without VNNI."""
_MIN_INT8_SIZE = 256
"""A narrower encoder would gain little time, and lose more of its accuracy."""
_SAMPLE = (
    "Hi, Mia! Did you get my e-mail about the 2 tickets? I can't find them... We thought that "
    "Dr. Lee had sent his (or was it hers?). Here is what to do:\n1. Open the app, and tap "
    '"Orders".\n2. If they are not there, call us; it costs $5. ok thanks, that\'s all'
)
"""On this turn the inputs of each product are measured."""


def build(stored: StoredModel, folder: Path, *, int8: bool) -> None:
    folder.mkdir()
    StreamResolver(_Builder(stored, folder, int8=int8), Options()).step(
        make_utterance(_SAMPLE, ["Ann"], turn=0)
    )


class _Builder(OnnxModel):
    """Writes the graph of each part as a first turn comes to it."""

    def __init__(self, stored: StoredModel, folder: Path, *, int8: bool) -> None:
        self._stored, self._folder, self._arrays = stored, folder, stored.arrays()
        words = self._weight(f"{ENCODER}embeddings.word_embeddings.weight")
        super().__init__(stored, words, schemes := self._weight("encoder.schemes.weight"))
        np.save(folder / "words.npy", words)
        np.save(folder / "schemes.npy", schemes)
        self._int8 = int8 and self.config.hidden_size >= _MIN_INT8_SIZE
        for table in FEATURE_COUNTS:
            name = f"linker.{table}_features.table.weight"
            if len(self._weight(name)) != table_size(table):
                raise self._misfit(name)

    def run(self, part: str, *arrays: NDArray[Any]) -> Any:
        if part in self.sessions:
            return super().run(part, *arrays)
        kind, _, depth = part.partition(".")
        model = onnx.load(GRAPHS / f"{kind}.onnx")
        graph = model.graph
        weights = {
            own.name: self._weight(own.name.replace(".layer.0.", f".layer.{depth}."))
            for own in graph.input[len(arrays) :]
        }
        del graph.input[len(arrays) :]
        for attribute in (a for node in graph.node for a in node.attribute if a.name == "epsilon"):
            attribute.f = self.config.layer_norm_eps
        try:
            if self._int8 and depth:
                _round_products(model, weights, feed(arrays))
            self.sessions[part] = new_session(content := _with_weights(model, weights))
            outputs = super().run(part, *arrays)
        except Exception as error:  # ONNX Runtime's errors have no narrower class in common.
            raise self._misfit(part) from error
        (self._folder / f"{part}.onnx").write_bytes(content)
        return outputs

    def _weight(self, name: str) -> NDArray[Any]:
        """With its adapter folded in."""
        layer = name.removesuffix("weight")
        try:
            if f"{layer}up" not in self._arrays:
                return self._arrays[name]
            change = self._arrays[f"{layer}up"] @ self._arrays[f"{layer}down"]
            return np.asarray(self._arrays[name] + change)
        except (KeyError, ValueError) as error:
            raise self._misfit(name) from error

    def _misfit(self, name: str) -> CorefbenchError:
        folder = self._stored.weights.parent
        return CorefbenchError(f"the weights in {folder} do not fit at {name}. Train it again.")


def _with_weights(model: onnx.ModelProto, weights: Arrays, *outputs: str) -> bytes:
    whole = onnx.ModelProto()
    whole.CopyFrom(model)
    whole.graph.initializer.extend(from_array(array, name) for name, array in weights.items())
    whole.graph.output.extend(map(make_empty_tensor_value_info, outputs))
    content: bytes = whole.SerializeToString()
    return content


def _round_products(model: onnx.ModelProto, weights: Arrays, sample: Arrays) -> None:
    """Multiply in 8 bits, with each input centred and scaled first (Xiao et al., 2023).

    A few of an encoder's dimensions are huge, and would leave the others no precision.
    """
    products = [node for node in model.graph.node if node.op_type == "Gemm"]
    names = sorted({node.input[0] for node in products} - sample.keys())
    measured = new_session(_with_weights(model, weights, *names)).run(names, sample)
    seen = sample | dict(zip(names, measured, strict=True))
    nodes = []
    for node in model.graph.node:
        if node not in products:
            nodes.append(node)
            continue
        source, matrix, bias = node.input
        centre = seen[source].mean(0)
        spread = np.abs(seen[source] - centre).max(0)
        spread = np.sqrt(np.maximum(spread / (np.median(spread) + 1e-20), 1))
        if f"{source}.centre" not in weights:
            weights |= {f"{source}.centre": centre, f"{source}.scale": 1 / spread}
            nodes += [
                make_node("Sub", [source, f"{source}.centre"], [f"{source}.centred"]),
                make_node("Mul", [f"{source}.centred", f"{source}.scale"], [f"{source}.even"]),
            ]
        weights[bias] = weights[bias] + weights[matrix] @ centre
        scaled = (weights[matrix] * spread).T
        weights[f"{matrix}.step"] = step = np.maximum(np.abs(scaled).max(0), 1e-20) / _LARGEST
        weights[matrix] = np.round(scaled / step).astype(np.int8)
        operands = [f"{source}.even", matrix, f"{matrix}.step", "", bias]
        nodes.append(make_node("DynamicQuantizeMatMul", operands, node.output, domain=_CONTRIB))
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    model.opset_import.append(make_opsetid(_CONTRIB, 1))
