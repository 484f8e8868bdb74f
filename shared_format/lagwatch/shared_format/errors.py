"""The errors that carry a message for the user. Anything else is a bug."""


class InputError(ValueError):
    """The user's file, option or data cannot be used. The command line exits with 2."""


class ModelError(InputError):
    """A model is damaged, malformed, too large or too new."""


class JobError(RuntimeError):
    """The input was sound but the job failed, as when a server is down. The command line exits with 1."""
