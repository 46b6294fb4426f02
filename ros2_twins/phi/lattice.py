"""The ΦID lattice of two parts.

Its nodes are r = {A}{B}, x = {A}, y = {B} and s = {AB}, with r below x and y, and both below s.
An atom is a node of the past and a node of the next step: `xty` is x→y.
"""

from ros2_twins.phi.series import Floats

R, X, Y, S = range(4)
ATOMS = tuple(f"{source}t{target}" for source in "rxys" for target in "rxys")

# The nine atoms of Φr: decoupling, then the three downward, then the five part-driven.
PHI_R_ATOMS = [
    ATOMS.index(name) for name in ("sts", "stx", "sty", "str", "xts", "yts", "rts", "xty", "ytx")
]
DECOUPLING, DOWNWARD, PART_DRIVEN = slice(0, 1), slice(1, 4), slice(4, 9)


def invert(nodes: Floats) -> Floats:
    """Möbius inversion of redundancies (4, 4, ...) into atoms (16, ...), in the same memory.

    A redundancy is the sum of the atoms at or below it. The order is a product, so one pass of
    differences over the past and one over the next step undo the sums.
    """
    for axis in (nodes, nodes.swapaxes(0, 1)):
        axis[S] -= axis[X]
        axis[Y] -= axis[R]
        axis[S] -= axis[Y]
        axis[X] -= axis[R]
    return nodes.reshape(16, *nodes.shape[2:])
