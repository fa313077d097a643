class Error(RuntimeError):
    """A failure in troupe. Its message is the one that the command line would print."""


class UsageError(Error, ValueError):
    """A mistake in the call itself, such as a bad argument, and not in the files that it reads."""
