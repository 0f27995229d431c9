"""This module replaces files atomically, since another process may be reading them. Every function blocks."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_write(file: Path, *, draft_folder: Path | None = None) -> Iterator[Path]:
    """Yield the path of a draft for the block to write, and then rename the draft to `file`.

    A reader finds the old content or the new, never a part. If the block or the rename fails, the draft is removed
    and `file` stays as it was. The file's folder is created if it is missing. A symbolic link at `file` is replaced
    and not followed, and the file gets the draft's permissions.

    The draft lies beside the file, or in `draft_folder`, which must be on the same file system.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = (draft_folder or file.parent) / f".hobgate-{secrets.token_hex(8)}.tmp"
    try:
        yield draft
        draft.replace(file)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def replace_file(file: Path, data: bytes) -> None:
    """Write `data` to `file` atomically, as `atomic_write` describes."""
    with atomic_write(file) as draft:
        draft.write_bytes(data)
