"""One builder for every transformer here: from a checkpoint's tensors to an ONNX graph."""

from collections.abc import Callable, Container, Sequence
from typing import Any

import attrs
import numpy as np
import onnx
from onnx import helper, numpy_helper

from crossrank.core import Floats
from crossrank.plugins.encoders.pretrained.checkpoint import Layout

_FUSED = "com.microsoft"


def quantise(weight: Floats) -> tuple[Any, Floats]:
    """(inputs, outputs) to signed bytes, and a scale for each output.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits, and saturates. Here
    neighbouring weights sum to 128 at most, so 255 times that fits. This costs less than the usual
    7-bit range, and one graph is then exact on every processor.
    """
    pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
    scale = np.maximum(np.abs(weight).max(axis=0), np.abs(pairs).max(axis=0)).clip(1e-20) / 127
    return np.rint(weight / scale).astype(np.int8), scale


@attrs.define
class Graph:
    """A graph being built. Values are named by strings; tokens are (batch, tokens, width)."""

    tensor: Callable[[str], Floats]
    config: dict[str, Any]
    quantised: bool
    _proto: onnx.GraphProto = attrs.field(factory=lambda: onnx.GraphProto(name="encoder"))

    def input(self, name: str, dtype: type) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._proto.input.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def op(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Add a node. An array among ``inputs`` becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = f"{kind}{len(self._proto.node)}"
        outputs = [name, *(f"{name}.{i}" for i in range(1, attributes.get("num_outputs", 1)))]
        self._proto.node.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return name

    def serialise(self, outputs: Sequence[str]) -> bytes:
        for name in outputs:
            self._proto.output.append(
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(self._proto, opset_imports=versions, ir_version=9)
        return bytes(model.SerializeToString())

    def affine(self, x: str, weight: Floats, bias: Floats, exact: bool = False) -> str:
        """x W' + b, for ``weight`` (outputs, inputs). In 8 bits, unless it must be ``exact``."""
        if exact or not self.quantised:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        return self.op("DynamicQuantizeMatMul", x, *quantise(weight.T), "", bias, domain=_FUSED)

    def dense(self, name: str) -> tuple[Floats, Floats]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")

    def norm(self, x: str, name: str) -> str:
        epsilon = float(self.config["layer_norm_eps"])
        return self.op("LayerNormalization", x, *self.dense(name), epsilon=epsilon)

    def gelu(self, x: str) -> str:
        kind = {"gelu": "Gelu", "gelu_pytorch_tanh": "FastGelu"}[self.config["hidden_act"]]
        return self.op(kind, x, domain=_FUSED)

    def split(self, x: str, count: int) -> list[str]:
        first = self.op("Split", x, axis=-1, num_outputs=count)
        return [first, *(f"{first}.{i}" for i in range(1, count))]

    def attend(self, queries: Any, keys: str, values: str) -> str:
        heads = self.config["num_attention_heads"]
        return self.op("MultiHeadAttention", queries, keys, values, num_heads=heads, domain=_FUSED)

    def patches(self, name: str, mean: Sequence[float], spread: Sequence[float]) -> str:
        """Embed the input ``patches``, bytes, with the colour normalisation in the weights."""
        kernel, bias = self.dense(name)
        kernel = kernel.transpose(0, 2, 3, 1) / np.array(spread, np.float32)
        bias = bias - (kernel * np.array(mean, np.float32)).sum(axis=(1, 2, 3))
        pixels = self.op("Cast", self.input("patches", np.uint8), to=onnx.TensorProto.FLOAT)
        return self.affine(pixels, kernel.reshape(len(kernel), -1) / 255, bias, exact=True)

    def blocks(self, x: str, layout: Layout, exact: Container[tuple[int, str]] = ()) -> str:
        """All the transformer's blocks. ``exact`` has the (block, layer) pairs kept in float."""
        for number in range(self.config["num_hidden_layers"]):
            x = self._block(x, layout, number, exact)
        return x

    def _block(self, x: str, layout: Layout, number: int, exact: Container[tuple[int, str]]) -> str:
        prefix = f"{layout.blocks}.{number}."

        def linear(x: str, layer: str, *names: str, scale: str | None = None) -> str:
            parts = zip(*(self.dense(prefix + name) for name in names), strict=True)
            weight, bias = (np.concatenate(part) for part in parts)
            if scale:
                factors = self.tensor(prefix + scale)
                weight, bias = weight * factors[:, None], bias * factors
            return self.affine(x, weight, bias, (number, layer) in exact)

        def attention(x: str) -> str:
            mixed = self.attend(*self.split(linear(x, "qkv", *layout.qkv), 3))
            return linear(mixed, "out", layout.out, scale=layout.scales[0])

        def perceptron(x: str) -> str:
            hidden = self.gelu(linear(x, "fc1", layout.fc1))
            return linear(hidden, "fc2", layout.fc2, scale=layout.scales[1])

        for branch, norm in zip((attention, perceptron), layout.norms, strict=True):
            if layout.norm_first:
                x = self.op("Add", x, branch(self.norm(x, prefix + norm)))
            else:
                x = self.norm(self.op("Add", x, branch(x)), prefix + norm)
        return x

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._proto.initializer)}"
        self._proto.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name
