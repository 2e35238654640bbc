"""One step of the network, or of two and the gate between them, as an ONNX graph.

It uses only operators that old runtimes have.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from scipy.special import logit

from hushword.lm.lexicon import Floats
from hushword.lm.model import likeness
from hushword.lm.network import Network

_IR_VERSION, _OPSET = 7, 13
NEVER = -30_000.0
"""A score that rounds a word's chance to zero, and that 16 bits can hold."""

_Line = tuple[str, str, str, dict[str, Any]]
"""An operator, its inputs, its outputs and its attributes."""

_STEP: list[_Line] = [
    ("Gather", "vectors word", "vector", {}),
    ("Concat", "vector output", "joined", {"axis": 1}),
    ("Gemm", "joined gates gate_biases", "sums", {"transB": 1}),
    ("Split", "sums", "forget_sum show_sum candidate_sum", {"axis": 1}),
    ("Sigmoid", "forget_sum", "forget", {}),
    ("Sigmoid", "show_sum", "show", {}),
    ("Tanh", "candidate_sum", "candidate", {}),
    ("Sub", "cell candidate", "difference", {}),
    ("Mul", "difference forget", "kept", {}),
    ("Add", "kept candidate", "next_cell", {}),
    ("Tanh", "next_cell", "squashed", {}),
    ("Mul", "squashed show", "shown", {}),
    ("Gemm", "shown projection", "next_output", {"transB": 1}),
    ("Gemm", "next_output vectors word_biases", "scores", {"transB": 1}),
    ("Softmax", "scores", "chances", {"axis": 1}),
]
# The two networks' states travel side by side, and the message's evidence is the last of `cell`.
_BEFORE_STEPS: list[_Line] = [
    ("Split", "cell cell_sizes", "new/cell old/cell evidence", {"axis": 1}),
    ("Split", "output", "new/output old/output", {"axis": 1}),
]
_AFTER_STEPS: list[_Line] = [
    ("Gather", "evidences word", "added", {}),
    ("Add", "evidence added", "next_evidence", {}),
    ("Add", "next_evidence prior", "odds", {}),
    ("Sigmoid", "odds", "likeness", {}),
    ("Sub", "old/chances new/chances", "gap", {}),
    ("Mul", "gap likeness", "shift", {}),
    ("Add", "new/chances shift", "chances", {}),
    ("Concat", "new/next_cell old/next_cell next_evidence", "next_cell", {"axis": 1}),
    ("Concat", "new/next_output old/next_output", "next_output", {"axis": 1}),
]


class Gate(NamedTuple):
    """The pre-trained network, over the trained one's rows, and each row's `Model.evidence`."""

    network: Network
    evidence: Floats


def _weights(network: Network) -> dict[str, Floats]:
    """Views of the network, with a row of each matrix for each of its outputs."""
    return {
        "vectors": network.words[:, :-1],
        "word_biases": network.words[:, -1],
        "gates": network.gates[:-1].T,
        "gate_biases": network.gates[-1],
        "projection": network.projection.T,
    }


def _in_bytes(matrix: Floats) -> tuple[NDArray[np.int8], NDArray[np.float16]]:
    scales = np.maximum(np.abs(matrix).max(axis=1, keepdims=True) / 127, 1e-4).astype(np.float16)
    return np.round(matrix / scales).clip(-127, 127).astype(np.int8), scales


def rounded(network: Network) -> Network:
    """The network that the 8-bit graph computes."""
    copy = network.like(network.flat.copy())
    for view in _weights(copy).values():
        view[:] = np.multiply(*_in_bytes(view), dtype="f4") if view.ndim == 2 else view.astype("f2")
    return copy


def _step(
    network: Network, offered: NDArray[np.bool_], int8: bool, scope: str
) -> tuple[list[_Line], dict[str, NDArray[Any]]]:
    """The lines and the stored arrays of one network. All names but `word` start with `scope`."""
    weights = _weights(network)
    weights["word_biases"] = np.where(offered, weights["word_biases"], np.float32(NEVER))
    stored: dict[str, NDArray[Any]] = {}
    lines: list[_Line] = []
    for name, values in weights.items():
        if not int8:
            stored[name] = values
        elif values.ndim == 1:
            stored[f"{name}.16"] = values.astype(np.float16)
            lines.append(("Cast", f"{name}.16", name, {"to": TensorProto.FLOAT}))
        else:
            stored[f"{name}.8"], stored[f"{name}.16"] = _in_bytes(values)
            lines += [
                ("Cast", f"{name}.8", f"{name}.steps", {"to": TensorProto.FLOAT}),
                ("Cast", f"{name}.16", f"{name}.scales", {"to": TensorProto.FLOAT}),
                ("Mul", f"{name}.steps {name}.scales", name, {}),
            ]

    def scoped(names: str) -> str:
        return " ".join(name if name == "word" else scope + name for name in names.split())

    lines = [(op, scoped(ins), scoped(outs), given) for op, ins, outs, given in lines + _STEP]
    return lines, {scope + name: values for name, values in stored.items()}


def encode(
    network: Network, offered: NDArray[np.bool_], int8: bool, gate: Gate | None = None
) -> bytes:
    """`offered` tells for each row whether it may have a chance."""
    units, width = network.shape.units, network.shape.width
    lines, stored = _step(network, offered, int8, "new/" if gate else "")
    if gate:
        old_lines, old_stored = _step(gate.network, offered, int8, "old/")
        lines = [*_BEFORE_STEPS, *lines, *old_lines, *_AFTER_STEPS]
        prior, after_one = logit(likeness(np.array([0.0, 1.0])))  # The log-odds are linear in it.
        stored |= old_stored | {
            "cell_sizes": np.array([units, units, 1], np.int64),
            "evidences": (after_one - prior) * gate.evidence[:, None],
            "prior": np.array([prior]),
        }
        units, width = 2 * units + 1, 2 * width
    nodes = [
        helper.make_node(operator, inputs.split(), outputs.split(), **given)
        for operator, inputs, outputs, given in lines
    ]

    def floats(name: str, size: int) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])

    word = helper.make_tensor_value_info("word", TensorProto.INT64, ["batch"])
    graph = helper.make_graph(
        nodes,
        "next_word",
        [word, floats("cell", units), floats("output", width)],
        [floats("chances", len(offered)), floats("next_cell", units), floats("next_output", width)],
        [numpy_helper.from_array(values, name) for name, values in stored.items()],
    )
    model = helper.make_model(
        graph,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="hushword",
        model_version=1,
    )
    return bytes(model.SerializeToString())
