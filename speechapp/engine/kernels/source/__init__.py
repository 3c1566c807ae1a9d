"""The kernels in Numba. Only the process that compiles them imports this, so a warm start loads no compiler."""
