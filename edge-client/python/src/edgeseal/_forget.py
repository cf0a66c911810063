"""Erases a client's file. The core's es_forget writes every sector, for which a disk may have no room."""

from __future__ import annotations

import errno
import fcntl
import os
from pathlib import Path

from ._core import STORE_FILE, storage_error

_PAGE_BYTES = 4096


def forget(folder: Path) -> None:
    try:
        with open(folder / STORE_FILE, "r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The name goes first, so that no power failure leaves half a store to start from.
            (folder / STORE_FILE).unlink()
            _sync_folder(folder)
            _overwrite(file.fileno())
    except FileNotFoundError:
        pass
    except OSError as error:
        # A file system that copies on write needs room even to overwrite, and that would wipe nothing.
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or (folder / STORE_FILE).exists():
            raise storage_error(f"cannot erase what is in {folder}", error.errno or errno.EIO) from None


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # from a file system that has no such sync
            raise
    finally:
        os.close(descriptor)


def _overwrite(descriptor: int) -> None:
    """It skips pages of zeros, which may be holes, and so takes no new room."""
    position = 0
    while page := os.pread(descriptor, _PAGE_BYTES, position):
        if page != (zeros := bytes(len(page))):
            os.pwrite(descriptor, zeros, position)
        position += len(page)
    os.fsync(descriptor)
