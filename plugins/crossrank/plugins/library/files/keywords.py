"""One photo's keywords: the union of what its files say, less what is not the user's."""

import re
from collections.abc import Iterable
from pathlib import Path

from crossrank.core import CrossrankError, word_key
from crossrank.plugins.library.files.embedded import Embedded, read_embedded
from crossrank.plugins.library.files.marks import SEPARATORS, Marks
from crossrank.plugins.library.files.record import Record, clean_tag
from crossrank.plugins.library.files.walk import PhotoFiles
from crossrank.plugins.library.files.xmp import Lists, Packet

_IPTC_BYTES = 64
_NOT_ASCII = re.compile(r"[^\x00-\x3e\x40-\x7f]+")  # Or a "?", which writers put in its place.


def read_record(folder: Path, files: PhotoFiles) -> Record:
    """A file that cannot be read adds a problem, and the others still count."""
    embedded: list[Embedded] = []
    packets: list[Lists] = []
    problems = []
    for name in (files.path, *files.twins, *files.sidecars):
        try:
            if name in files.sidecars:
                packets.append(Packet.read(folder / name).lists())
                continue
            try:
                embedded.append(read_embedded(folder / name))
            except (CrossrankError, OSError):
                continue  # Whoever decodes the photo says why it cannot be read.
            if embedded[-1].xmp.strip(b"\0 \n"):
                packets.append(Packet(embedded[-1].xmp).lists())
        except (CrossrankError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            problems.append(f"the keywords of {name}: {cause}")

    tags: list[str] = []
    branches: list[list[str]] = []
    marks = list(map(Marks.of, packets))
    for lists, marked in zip(packets, marks, strict=True):
        found, nested = _xmp_tags(lists)
        seeded = set(map(word_key, marked.seeded))
        tags += [tag for tag in found if word_key(tag) not in seeded]
        branches += nested
    for source in embedded:
        tags += _iptc_tags(source.iptc, tags)
        tags += _windows_tags(source.windows, tags)
    present = _by_key(tags)
    confirmed = _by_key(tag for marked in marks for tag in marked.confirmed)
    ours = _by_key(tag for marked in marks for tag in marked.added) | confirmed
    deleted = {
        word_key(tag)
        for lists, marked in zip(packets, marks, strict=True)
        for tag in (*marked.added, *marked.confirmed)
        if word_key(tag) not in map(word_key, lists.get("subject", ()))
    }
    kept = {key: tag for key, tag in ours.items() if key not in deleted}
    return Record(
        keywords=[tag for key, tag in present.items() if key not in kept],
        added=[tag for key, tag in kept.items() if key not in confirmed],
        confirmed=[tag for key, tag in kept.items() if key in confirmed],
        deleted=[tag for key, tag in ours.items() if key in deleted and key not in present],
        branches=branches,
        taken=next((source.taken for source in embedded if source.taken is not None), None),
        problems=problems,
    )


def _by_key(tags: Iterable[str]) -> dict[str, str]:
    """Each tag once, in its first spelling."""
    found: dict[str, str] = {}
    for tag in filter(None, map(clean_tag, tags)):
        found.setdefault(word_key(tag), tag)
    return found


def _xmp_tags(lists: Lists) -> tuple[list[str], list[list[str]]]:
    """The flat keywords and each branch's last step; and the branches of more than one step."""
    flat = lists.get("subject", [])
    branches = [entry.split("|") for entry in flat if entry.startswith("darktable|")]
    for name, separator in SEPARATORS.items():
        for entry in lists.get(name, ()):
            # digiKam's "Bands/AC/DC" ends in one tag if the flat keywords have "AC/DC".
            steps = entry.split(separator)
            ends = (separator.join(steps[start:]) for start in range(len(steps)))
            last = next((end for end in ends if end in flat), steps[-1])
            above = entry.removesuffix(last).split(separator)[:-1]
            branches.append(list(filter(None, map(clean_tag, [*above, last]))))
    internal = [b for b in branches if b[:1] == ["darktable"] and len(b) > 1]
    own = [branch for branch in branches if branch and branch not in internal]
    # darktable also writes each step of its own tags as a flat keyword.
    hidden = {step for b in internal for step in b} - {step for b in own for step in b}
    tags = [tag for tag in flat if tag not in hidden and not tag.startswith("darktable|")]
    return tags + [branch[-1] for branch in own], [branch for branch in own if len(branch) > 1]


def _iptc_tags(keywords: list[bytes], known: list[str]) -> list[str]:
    """IPTC seldom names its encoding and cuts keywords short, so a twin in XMP is believed."""
    outlines = {_NOT_ASCII.sub("?", tag) for tag in known if not tag.isascii()}
    encoded = [tag.encode() for tag in known]
    misread = {data.decode(code, "replace") for data in encoded for code in ("cp1252", "latin-1")}
    tags = []
    for data in keywords:
        try:
            tag, lossy = data.decode(), b"?" in data
        except UnicodeDecodeError:
            tag, lossy = data.decode("cp1252", "replace"), True
        cut = len(data) >= _IPTC_BYTES - 3 and any(whole.startswith(data) for whole in encoded)
        if not (cut or tag in misread or (lossy and _NOT_ASCII.sub("?", tag) in outlines)):
            tags.append(tag)
    return tags


def _windows_tags(text: str, known: list[str]) -> list[str]:
    """Windows separates by semicolons; some other writers repeat the keywords with commas."""
    keys = set(map(word_key, known))
    tags = text.rstrip("\0").split(";")
    return [tag for tag in tags if not keys.issuperset(map(word_key, tag.split(",")))]
