class KlammError(Exception):
    """The broker did not start, or refused a call. The message is the broker's own."""


class WaitTimeoutError(KlammError, TimeoutError):
    """A wait for a group ran out of time. The message says what holds the group up."""
