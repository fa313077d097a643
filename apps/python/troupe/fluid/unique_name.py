from contextlib import AbstractContextManager, nullcontext


def guard(new_generator: None = None) -> AbstractContextManager[None]:
    """Does nothing, because each program already numbers its layers from 0."""
    return nullcontext()
