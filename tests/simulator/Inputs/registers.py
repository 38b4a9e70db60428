"""Runs an instruction whose operands are in a warp's registers."""

import numpy as np
from harness import encode, load, run, small_integers, store


def multiply(instruction, types, formats, layouts, target, operands=None):
    """Gives the result in each lane and slot, and what it should be.

    `instruction` makes %d of %a, %b and %c. `types`, `formats` and `layouts` are those of A, B and
    C; a layout has the row and the column of each lane and slot.
    """
    if operands is None:
        operands = [small_integers(*(layout.max(axis=(1, 2)) + 1)) for layout in layouts]
    a, b, c = (
        np.ascontiguousarray(encode(matrix, name)[tuple(layout)])
        for matrix, name, layout in zip(operands, formats, layouts, strict=True)
    )
    body = "".join(
        load(f"%{x}", f"%{x}s", "%tid", type) for x, type in zip("abc", types, strict=True)
    )
    body += f"{instruction} {store('%d', '%cs', '%tid', types[2])}"
    run(body, target=target, block=len(c), **{"as": a, "bs": b, "cs": c})
    return c, (operands[0] @ operands[1] + operands[2])[tuple(layouts[2])]
