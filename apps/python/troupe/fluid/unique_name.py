from contextlib import AbstractContextManager, nullcontext


def guard(new_generator: None = None) -> AbstractContextManager[None]:
    """Each program counts its layers from 0 anyway."""
    return nullcontext()
