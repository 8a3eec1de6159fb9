"""The reasons for which the station refuses a request."""


class StationError(ValueError):
    """A refusal.

    Args:
        message: The cause, ready to show to a user.
        code: A name for the cause that a program can rely on. Each class has a default.
        **extra: Further fields of the API's reply.
    """

    status = 422  # of the HTTP reply
    code = "invalid"

    def __init__(self, message: str, code: str | None = None, **extra: object) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.extra = extra


class NotLoggedInError(StationError):
    status = 401
    code = "not_logged_in"


class ForbiddenError(StationError):
    status = 403
    code = "forbidden"


class NotFoundError(StationError):
    status = 404
    code = "not_found"


class ConflictError(StationError):
    status = 409
    code = "conflict"


class ErasedError(StationError):
    status = 410
    code = "erased"


class TooManyAttemptsError(StationError):
    status = 429
    code = "too_many_attempts"


class UnavailableError(StationError):
    status = 503
    code = "unavailable"
