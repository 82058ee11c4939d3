"""Exceptions and warnings."""


class Error(Exception):
    """The steps could not be run. The text says why, and what to do."""


class UsageError(Error, ValueError):
    """The request itself is wrong, whatever the devices."""


class NoticeWarning(UserWarning):
    """Something to know of a run that succeeded, such as that pixels were clipped."""


class FallbackWarning(NoticeWarning):
    """A device or its driver failed, or was not fit for the work."""
