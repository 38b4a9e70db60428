"""compare.py FOUND.npy WANTED.npy: the two differ by no more than the order of f32 sums explains.

TF32 or a 16-bit intermediate would differ a hundred times as much.
"""

import sys

import numpy

found, wanted = (numpy.load(path) for path in sys.argv[1:])
numpy.testing.assert_allclose(found, wanted, rtol=0, atol=1e-6, equal_nan=False)
