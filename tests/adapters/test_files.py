"""This module tests the atomic replacement of files."""

import pytest

from adapters.files import atomic_write, replace_file


def test_the_file_changes_only_when_the_block_ends(tmp_path):
    file = tmp_path / "new" / "file"
    replace_file(file, b"old")
    with atomic_write(file) as draft:
        draft.write_bytes(b"new")
        assert file.read_bytes() == b"old"
    assert file.read_bytes() == b"new"
    assert list(file.parent.iterdir()) == [file]


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    file = tmp_path / "file"
    file.write_bytes(b"old")

    def write_half():
        with atomic_write(file) as draft:
            draft.write_bytes(b"ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert file.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [file]


def test_a_failed_rename_leaves_no_draft(tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    with pytest.raises((IsADirectoryError, PermissionError)):
        replace_file(folder, b"data")
    assert list(tmp_path.iterdir()) == [folder]


def test_the_draft_can_be_kept_out_of_the_files_folder(tmp_path):
    file = tmp_path / "watched" / "file"
    with atomic_write(file, draft_folder=tmp_path) as draft:
        draft.write_bytes(b"data")
        assert list(file.parent.iterdir()) == []
    assert file.read_bytes() == b"data"
