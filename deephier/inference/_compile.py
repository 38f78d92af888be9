"""Compiling with Numba, whose cache on disk may be missing, damaged or out of date."""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from deephier._checks import import_extra

_njit = import_extra("numba", "fit").njit
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))

# For functions that only compiled code calls. Inlining saves counting references to arrays.
helper = import_extra("numba.extending", "fit").register_jitable(error_model="numpy")
inlined = _njit(error_model="numpy", inline="always")


def record_of(integers: str = "", floats: str = "") -> np.dtype:
    """A type with these fields. Compiled code reads an array of it as it would structs."""
    kinds = (integers, np.int32), (floats, np.float64)
    return np.dtype(
        [(name, kind) for names, kind in kinds for name in names.split()], align=True
    )


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For functions that Python calls. They release the GIL, so that runs share the cores."""
    # Numba checks only the function's own file, and would miss a change to a helper's.
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:8]
    kernel = uncached = _njit(function, nogil=True, error_model="numpy")
    try:
        kernel = _njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # no folder can be written
        return uncached

    def call(*arguments: Any) -> Any:
        nonlocal kernel
        try:
            return kernel(*arguments)
        except (EOFError, OSError, pickle.UnpicklingError):
            kernel = uncached
            return kernel(*arguments)

    return call
