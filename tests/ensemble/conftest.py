import tests.with_tensorflow  # noqa: F401
