class Error(RuntimeError):
    """A failure, in the words that the command line would use."""


class UsageError(Error, ValueError):
    """The call itself is wrong, whatever the files hold."""
