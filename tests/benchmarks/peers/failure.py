class BenchError(Exception):
    """The benchmark cannot go on, or a run did not do the work that it was given."""


def require(condition, complaint):
    if not condition:
        raise BenchError(complaint)
