"""Graphs built once, kept on disk, and opened once in a process."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from crossrank.core import CrossrankError, Floats, replacing
from crossrank.plugins.encoders.pretrained.checkpoint import WEIGHTS, Pretrained

if TYPE_CHECKING:
    from crossrank.plugins.encoders.pretrained.graph import Graph

    # Adds a model's nodes to a graph, and names its outputs.
    Tower = Callable[[Graph], list[str]]

_GPUS = ("CUDAExecutionProvider", "ROCMExecutionProvider")
_opening = threading.Lock()


def run(model: Pretrained, tower: Tower, **inputs: Any) -> list[Floats]:
    """A tower's outputs, on the calling thread alone: a call a core beats threads within a call."""
    with _opening:
        session = _session(model, tower, model.fingerprint())
    return list(session.run(None, inputs))


@cache
def _session(model: Pretrained, tower: Tower, fingerprint: str) -> Any:
    try:
        import onnxruntime  # These are slow to import, and unused when no photo is new.
    except ModuleNotFoundError:
        raise CrossrankError(
            "The pretrained encoders need onnxruntime, which has no build for Python 3.15 yet. "
            "Try 'pip install onnxruntime', use Python 3.11 to 3.14, or pass --encoder grid."
        ) from None
    from huggingface_hub import cached_assets_path

    gpus = [name for name in onnxruntime.get_available_providers() if name in _GPUS]
    config = zlib.crc32(model.file("config.json").read_bytes())
    name = f"{tower.__name__}-{fingerprint}-{config:08x}-{'float' if gpus else 'int8'}.onnx"
    file = cached_assets_path("crossrank", "graphs", type(model).__name__.lower()) / name
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    providers = [*gpus, "CPUExecutionProvider"]
    # A missing or damaged graph is built afresh. onnxruntime's errors share no base class.
    with suppress(Exception):
        return onnxruntime.InferenceSession(file, options, providers)
    graph = build(model, tower, quantised=not gpus)
    with replacing(file) as scratch:
        scratch.write_bytes(graph)
    return onnxruntime.InferenceSession(file, options, providers)


def build(model: Pretrained, tower: Tower, quantised: bool) -> bytes:
    """A tower as an ONNX model."""
    from safetensors import SafetensorError, safe_open

    from crossrank.plugins.encoders.pretrained.graph import Graph

    file = model.file(WEIGHTS)
    try:
        with safe_open(file, "numpy") as tensors:
            graph = Graph(
                lambda name: tensors.get_tensor(name).astype(np.float32), model.config(), quantised
            )
            return graph.serialise(tower(graph))
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise model.unusable(file, error) from None
