"""ama as a Python library: `ama.run("hi")`, or `async with ama.Client() as client`.

Every `ama` command imports this module too, so the library loads with the first name asked for.
"""

TYPE_CHECKING = False  # Importing `typing` would cost more than all the rest of this file.

if TYPE_CHECKING:
    from ama.sdk.public import *  # noqa: F403

    __version__: str
else:

    def __getattr__(name):
        if name == "__version__":
            from ama.domain.version import VERSION

            return VERSION
        if name == "__all__" or not name.startswith("_"):
            import ama.sdk.public as public

            if name == "__all__" or name in public.__all__:
                globals()[name] = getattr(public, name)
                return globals()[name]
        raise AttributeError(f"module 'ama' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__getattr__("__all__")})
