"""Creating the config folder."""

from pathlib import Path

from ama.adapters.files import file_lock, make_private_folder, write_atomically
from ama.domain.config import Paths

SCHEMA_FILE = "config.schema.json"
MINIMAL_CONFIG = b"""{
  "$schema": "./config.schema.json",
  "version": 1,
  "providers": {}
}
"""


def create_config_folder(paths: Paths) -> dict[Path, str]:
    """Fill in what is missing and renew the schema. Returns what became of each path."""

    def outcome(path: Path, if_there: str = "already exists, left unchanged") -> str:
        return if_there if path.exists() else "created"

    outcomes = {paths.config_dir: outcome(paths.config_dir)}
    make_private_folder(paths.config_dir)
    # Under the lock, or this could replace what another process has just saved.
    with file_lock(paths.config_file):
        outcomes[paths.config_file] = outcome(paths.config_file)
        if not paths.config_file.exists():
            write_atomically(paths.config_file, MINIMAL_CONFIG)
    outcomes[paths.schema_file] = outcome(paths.schema_file, "rewritten for this version")
    write_atomically(paths.schema_file, Path(__file__).with_name(SCHEMA_FILE).read_bytes())
    return outcomes
