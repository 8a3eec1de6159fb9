"""Why the station refuses. Each message is ready for a user, and `status` is its HTTP code."""


class StationError(ValueError):
    status = 422


class NotLoggedInError(StationError):
    status = 401


class ForbiddenError(StationError):
    status = 403


class NotFoundError(StationError):
    status = 404


class ConflictError(StationError):
    status = 409


class ErasedError(StationError):
    status = 410


class TooManyAttemptsError(StationError):
    status = 429
