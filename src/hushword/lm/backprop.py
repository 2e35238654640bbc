"""The forward and backward passes over a packed batch, for the summed cross-entropy."""

from dataclasses import dataclass

import numpy as np

from hushword.lm.batch import Batch
from hushword.lm.lexicon import Floats, Ids
from hushword.lm.network import Network, Product, unbuffered, with_ones


class Forward:
    """The recurrent layer's activations, in packed order."""

    def __init__(self, network: Network, batch: Batch, product: Product = np.matmul) -> None:
        width, units = network.shape.width, network.shape.units
        self.joined = np.zeros((len(batch), 2 * width + 1), network.flat.dtype)
        self.joined[batch.places, :width] = network.words[batch.inputs, :width]
        self.joined[:, -1] = 1
        # The words' part of the gates does not wait for the step before, so it is one product.
        self.gates = product(self.joined[:, :width], network.gates[:width])
        self.cells, self.squashed, self.gated = np.empty((3, len(batch), units), self.gates.dtype)
        outputs = np.empty((len(batch), width), self.gates.dtype)
        recurrent, carried = network.gates[width:], self.joined[:, width:]
        cell, output = network.at_rest(len(batch) and batch.steps[0].stop)
        for rows in batch.steps:
            live, gates = rows.stop - rows.start, self.gates[rows]
            carried[rows, :-1] = output[:live]
            gates += product(carried[rows], recurrent)
            cell = network.activate(gates, cell[:live], self.cells[rows])
            squashed = np.tanh(cell, out=self.squashed[rows])
            gated = np.multiply(gates[:, units:-units], squashed, out=self.gated[rows])
            outputs[rows] = output = product(gated, network.projection)
        self.outputs = outputs[batch.places]
        """In the order of the texts."""


@dataclass(frozen=True)
class Trace:
    """Each matrix's gradient as a sum of outer products, with one row here for each position."""

    inputs: Ids
    input_deltas: Floats
    errors: Floats
    """Predicted minus observed, over the rows that are predicted."""
    outputs: Floats
    joined: Floats
    gate_deltas: Floats
    gated: Floats
    output_deltas: Floats
    losses: Floats

    def gradient(self, span: slice, out: Network) -> None:
        """Write the gradient of these positions alone into `out`."""
        out.words[: out.context_only] = 0
        np.matmul(self.errors[span].T, self.outputs[span], out=out.words[out.context_only :])
        columns = out.words.shape[1]
        cells = self.inputs[span, None] * np.intp(columns) + np.arange(columns)
        np.add.at(out.flat, cells.ravel(), self.input_deltas[span].ravel())
        np.matmul(self.joined[span].T, self.gate_deltas[span], out=out.gates)
        np.matmul(self.gated[span].T, self.output_deltas[span], out=out.projection)


@unbuffered()
def backpropagate(
    network: Network, batch: Batch, product: Product = np.matmul, weights: Floats | None = None
) -> Trace:
    """A position whose target is context only adds no loss.

    `product` serves the recurrent layer, the only one whose products join several texts.
    `weights`, one for each row, scale the gradient of a position by its target's, but not `losses`.
    """
    width = network.shape.width
    forward = Forward(network, batch, product)
    errors, losses, deltas = _output_layer(network, forward.outputs, batch)
    outputs = with_ones(forward.outputs)
    if weights is not None:
        deltas *= weights[batch.targets, None]
        outputs *= weights[batch.targets, None]
    output_deltas = batch.packed(deltas)
    gate_deltas = _through_time(network, batch, forward, output_deltas, product)[batch.places]
    # The last column of a word's row is its output bias, which reading the word does not touch.
    input_deltas = np.zeros((len(batch), width + 1), deltas.dtype)
    input_deltas[:, :width] = batch.by_text(gate_deltas, network.gates[:width].T)
    return Trace(
        inputs=batch.inputs,
        input_deltas=input_deltas,
        errors=errors,
        outputs=outputs,
        joined=forward.joined[batch.places],
        gate_deltas=gate_deltas,
        gated=forward.gated[batch.places],
        output_deltas=output_deltas[batch.places],
        losses=losses,
    )


def _output_layer(network: Network, outputs: Floats, batch: Batch) -> tuple[Floats, Floats, Floats]:
    """The errors, the losses, and the gradient at each output."""
    errors = network.predict(outputs, batch.by_text)
    columns = batch.targets - network.context_only
    observed = np.arange(len(columns)), np.maximum(columns, 0)
    losses = -np.log(errors[observed] + 1e-30) * (columns >= 0)
    errors[observed] -= 1
    errors[columns < 0] = 0
    return errors, losses, batch.by_text(errors, network.words[network.context_only :, :-1])


def _through_time(
    network: Network, batch: Batch, forward: Forward, output_deltas: Floats, product: Product
) -> Floats:
    """The gradient at the gates. Completes `output_deltas` in place, and uses `forward` up."""
    width, units = network.shape.width, network.shape.units
    # Each gate's value gives way to its slope, so that a time step is left with few operations.
    deltas = forward.gates.reshape(len(batch), 3, units)
    gate, candidate = deltas[:, 1], deltas[:, 2]
    kept, into_cell = deltas[:, 0].copy(), forward.squashed
    into_cell *= forward.gated
    np.subtract(gate, into_cell, out=into_cell)
    # forget · (last cell − candidate) = cell − candidate, so the last cell is not needed.
    np.subtract(forward.cells, candidate, out=deltas[:, 0])
    np.multiply(1 - gate, forward.gated, out=gate)
    np.subtract(1, candidate * candidate, out=candidate)

    others = deltas[:, ::2]
    # A product of a few rows takes twice as long with a transposed view.
    projection, recurrent = network.projection.T.copy(), network.gates[width:-1].T.copy()
    later_cell, later_output = network.at_rest(0)
    for rows in reversed(batch.steps):
        at_output, going_on = output_deltas[rows], len(later_output)
        at_output[:going_on] += later_output
        at_cell = product(at_output, projection)
        np.multiply(at_gate := gate[rows], at_cell, out=at_gate)
        at_cell *= into_cell[rows]
        at_cell[:going_on] += later_cell
        later_cell = at_cell * kept[rows]
        at_cell -= later_cell
        np.multiply(at_others := others[rows], at_cell[:, None], out=at_others)
        if rows.start:
            later_output = product(forward.gates[rows], recurrent)
    return forward.gates
