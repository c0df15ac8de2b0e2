"""Putting accepted tags into sidecars, and taking them out again."""

import errno
import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from threading import Lock

from crossrank.core import CrossrankError, progress, replacing, word_key
from crossrank.plugins.library.files.marks import Branches, Marks, revise, same_lists
from crossrank.plugins.library.files.xmp import BLANK, Packet
from crossrank.plugins.library.library import Library
from crossrank.plugins.library.writing.plan import Outcome, Wanted, already_ours, plan

# On a slow or busy disk most of a write is waiting for its flush, and those waits can overlap.
_WRITERS = 4


def write_sidecars(library: Library, *, undo: bool = False) -> Outcome:
    """Add the suggested and confirmed tags, and remove those rejected since. With ``undo``, add
    none and remove all that are not confirmed. Each sidecar is replaced in one step."""
    outcome = Outcome()
    with library.state.locked(), ThreadPoolExecutor(_WRITERS) as writers:
        wanted, branches = plan(library, undo)
        # A sidecar that two photos share must not be revised for both at once.
        shared = Counter(name for photo in wanted for name in photo.files.sidecars)
        locks = {name: Lock() for name, photos in shared.items() if photos > 1}
        revise_photo = partial(_revise_photo, library.folder, branches, undo, locks)
        for done in progress(writers.map(revise_photo, wanted), "Writing sidecars", len(wanted)):
            outcome += done
    return outcome


def _revise_photo(
    folder: Path, branches: Branches, undo: bool, locks: dict[str, Lock], photo: Wanted
) -> Outcome:
    outcome = Outcome()
    unplaced = set(map(word_key, (*photo.record.added, *photo.record.confirmed)))
    for name in dict.fromkeys([*photo.files.sidecars, photo.files.own_sidecar]):
        try:
            with locks.get(name, nullcontext()):
                unplaced -= _write(folder, name, photo, branches, undo, outcome)
        except (CrossrankError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
                raise CrossrankError(
                    f"{name} cannot be written: {cause}. Every sidecar is whole, as it was or as "
                    "it should be. Run this again to finish."
                ) from None
            outcome.problems.append(f"{name}: {cause}")
    outcome.embedded = int(bool(unplaced - set(map(word_key, photo.confirmed))))
    return outcome


def _write(
    folder: Path, name: str, photo: Wanted, branches: Branches, undo: bool, outcome: Outcome
) -> set[str]:
    """Revise one sidecar, and return the keys of the tags that were marked in it.

    Only the photo's own sidecar gains tags. Another loses ours, if it has any: it was the photo's
    own when we wrote them.
    """
    file = folder / name
    new = not os.path.lexists(file)
    packet = Packet(BLANK) if new else Packet.read(file)
    before = packet.lists()
    added, confirmed = photo.added, photo.confirmed
    if undo or name != photo.files.own_sidecar:
        added, confirmed = already_ours(added, before), already_ours(confirmed, before)
    places = {**branches, **{word_key(branch[-1]): branch for branch in photo.record.branches}}
    after = revise(
        before, added, confirmed, keywords=photo.record.keywords, branches=places, new_file=new
    )
    marks = Marks.of(before)
    if not same_lists(before, after):
        if file.is_symlink() or not (new or os.access(file, os.W_OK)):
            raise CrossrankError("it is read-only or a link, so it was left alone")
        packet.update(after)
        if packet.is_blank and "file" in marks.made:
            file.unlink()
        else:
            with replacing(file) as scratch:
                scratch.write_bytes(bytes(packet))
                if not new:
                    shutil.copymode(file, scratch)
        outcome.count(before, after)
    return set(map(word_key, (*marks.added, *marks.confirmed)))
