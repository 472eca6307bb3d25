"""What goes wrong. Each message is the command's, with keywords for flags."""


class Error(Exception):
    """The base of all of roofline's errors."""


class InputError(Error, ValueError):
    """Data that cannot be used, or a file that cannot be read or written."""


class UsageError(Error, ValueError):
    """Keywords that are malformed, contradict each other or pass a limit."""


class KeywordError(UsageError, TypeError):
    """A keyword that the function does not have, or a value of a type that it cannot take."""


class DeviceError(Error, RuntimeError):
    """A GPU that is missing or has failed."""


class GateError(Error, RuntimeError):
    """Fills that differ from the reference's by more than is allowed."""


class InternalError(Error, RuntimeError):
    """A bug in roofline."""


class DataWarning(UserWarning):
    """Something that may make the results mislead, such as a skipped symbol."""
