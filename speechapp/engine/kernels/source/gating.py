"""Values that sigmoid gates let through: a gated linear unit, and an LSTM's cell."""

from speechapp.engine.kernels.source.exponentials import sigmoid, tanh
from speechapp.engine.kernels.source.rowwise import ROWS_PER_TASK
from speechapp.engine.kernels.source.signatures import Claims, OutRows, Rows
from speechapp.engine.kernels.source.tasks import share
from speechapp.engine.kernels.source.vectors import WIDTH, load, store


def gated_linear_unit(claims: Claims, values: Rows, gates: Rows, out: OutRows) -> None:
    for row in share(claims, len(out), ROWS_PER_TASK):
        for i in range(0, out.shape[1], WIDTH):
            store(out[row], i, load(values[row], i) * sigmoid(load(gates[row], i)))


def lstm_cell(claims: Claims, gates: Rows, cell: OutRows, hidden: OutRows) -> None:
    """A row of `gates` has four parts: input, forget, candidate, output."""
    width = cell.shape[1]
    for row in share(claims, len(cell), ROWS_PER_TASK):
        for i in range(0, width, WIDTH):
            admit, keep = sigmoid(load(gates[row], i)), sigmoid(load(gates[row], width + i))
            state = keep * load(cell[row], i) + admit * tanh(load(gates[row], 2 * width + i))
            store(cell[row], i, state)
            store(hidden[row], i, sigmoid(load(gates[row], 3 * width + i)) * tanh(state))
