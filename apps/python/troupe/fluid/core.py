"""Names that programs take from fluid.core."""

from .scope import Scope
from .tensors import LoDTensor

__all__ = ["CPUPlace", "LoDTensor", "Scope"]


class CPUPlace:
    """The only place there is."""
