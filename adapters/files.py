"""Files that another process may be reading."""

import secrets
from pathlib import Path


def replace_file(file: Path, data: bytes) -> None:
    """A reader finds the old content or the new, never a part. Its folder is made if need be. It blocks."""
    file.parent.mkdir(parents=True, exist_ok=True)
    (draft := file.with_name(f".{secrets.token_hex(8)}.tmp")).write_bytes(data)
    draft.replace(file)
