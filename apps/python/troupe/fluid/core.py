"""Names that programs take from fluid.core."""

from .scope import Scope
from .tensors import LoDTensor

__all__ = ["CPUPlace", "LoDTensor", "Scope"]


class CPUPlace:
    """Stands for the CPU, which is the only device that troupe runs on."""
