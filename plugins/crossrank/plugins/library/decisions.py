"""The user's yeses and noes: the one part of a library's state that cannot be rebuilt.

A decision belongs to a photo's pixels, so it outlives a rename and a metadata edit. ``places`` says
where those pixels are now. Only photos that may have a decision are ever decoded for it.
"""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import attrs

from crossrank import core
from crossrank.core import CrossrankError
from crossrank.plugins.library.files.walk import PhotoFiles, stamp
from crossrank.plugins.library.state import FORMAT, check_format

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tag TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE IF NOT EXISTS decisions (
    batch INTEGER NOT NULL, pixels TEXT NOT NULL, PRIMARY KEY (batch, pixels)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS places (
    path TEXT PRIMARY KEY, stamp TEXT NOT NULL, pixels TEXT NOT NULL
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_LATEST = "SELECT max(id), tag, accepted FROM batches"
_PLACED = """
SELECT path, tag, accepted FROM batches JOIN decisions ON batch = id JOIN places USING (pixels)
"""


class Decision(NamedTuple):
    path: str
    tag: str
    accepted: bool


@attrs.frozen
class Decisions:
    file: Path
    folder: Path

    def revision(self) -> tuple[int, int]:
        """Differs whenever the decisions do. Numbers of undone batches are never used again."""
        if not self.file.exists():
            return 0, 0
        with self._open() as database:
            last, count = database.execute("SELECT max(id), count(*) FROM batches").fetchone()
        return last or 0, count

    def all(self) -> list[Decision]:
        """Oldest first: a later decision on the same photo and tag overrules an earlier one."""
        if not self.file.exists():
            return []
        with self._open() as database:
            rows = database.execute(f"{_PLACED} ORDER BY id")
            return [Decision(path, tag, bool(accepted)) for path, tag, accepted in rows]

    def add(self, paths: Sequence[str], tag: str, accepted: bool) -> None:
        """One batch, which is on disk when this returns, and which ``undo`` takes back whole."""
        places = list(core.map_parallel(self._place, paths))
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            insert = "INSERT INTO batches (tag, accepted) VALUES (?, ?)"
            batch = database.execute(insert, (tag, accepted)).lastrowid
            database.executemany("REPLACE INTO places VALUES (?, ?, ?)", places)
            rows = [(batch, pixels) for _, _, pixels in places]
            database.executemany("REPLACE INTO decisions VALUES (?, ?)", rows)

    def undo(self) -> tuple[list[str], str, bool]:
        """Take back the latest batch, and return its photos, tag and verdict."""
        if not self.revision()[1]:
            raise CrossrankError("There is no decision to undo.")
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            *last, tag, accepted = database.execute(_LATEST).fetchone()
            paths = [row[0] for row in database.execute(f"{_PLACED} WHERE id = ?", last)]
            database.execute("DELETE FROM decisions WHERE batch = ?", last)
            database.execute("DELETE FROM batches WHERE id = ?", last)
        return paths, tag or "", bool(accepted)

    def follow(self, photos: Sequence[PhotoFiles], changed: Collection[str]) -> None:
        """Find the decided photos that have left their places among those that have ``changed``."""
        if not self.file.exists():
            return
        stamps = {photo.path: photo.stamp for photo in photos}
        with self._open() as database:
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails its integrity check")
            decided = {pixels for (pixels,) in database.execute("SELECT pixels FROM decisions")}
            places = database.execute("SELECT * FROM places").fetchall()
        stale = [place for place in places if stamps.get(place[0]) != place[1]]
        settled = {path: pixels for path, seen, pixels in places if stamps.get(path) == seen}
        edited = {path for path, _, _ in stale if path in stamps}
        found = self._places(edited)
        if decided - {*settled.values(), *(pixels for _, _, pixels in found)}:
            found += self._places(set(changed) - edited - settled.keys())
        with self._open() as database:
            database.executemany(
                "DELETE FROM places WHERE (path, stamp, pixels) = (?, ?, ?)", stale
            )
            database.executemany("REPLACE INTO places VALUES (?, ?, ?)", found)

    def _places(self, paths: Collection[str]) -> list[tuple[str, str, str]]:
        def attempt(path: str) -> tuple[str, str, str] | None:
            try:
                return self._place(path)
            except CrossrankError:
                return None  # The encoder names the photos that cannot be read.

        places = core.map_parallel(attempt, paths)
        return list(filter(None, core.progress(places, "Following moved photos", len(paths))))

    def _place(self, path: str) -> tuple[str, str, str]:
        file = self.folder / path
        try:
            with core.photo_file(str(file)) as photo:
                seen = stamp(file.stat())
                photo.draft("RGB", (256, 256))
                pixels = photo.convert("RGB") if photo.mode == "P" else photo
                return path, seen, sha256(pixels.tobytes()).hexdigest()[:32]
        except CrossrankError as error:
            raise CrossrankError(f"{path}: {error}. Retrain to read the folder again.") from None

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """A connection whose changes are committed, to the disk itself, as the block ends."""
        try:
            with closing(sqlite3.connect(self.file, timeout=30)) as database, database:
                database.execute("PRAGMA synchronous = EXTRA")
                (found,) = database.execute("PRAGMA user_version").fetchone()
                check_format(self.file, found)
                if not found:
                    database.executescript(_SCHEMA)
                yield database
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.file} cannot be used, and is unchanged: {error}.") from None
        except sqlite3.DatabaseError as error:
            raise CrossrankError(
                f"{self.file} is damaged ({error}). It holds your review decisions: restore it "
                "from a backup, or move it away to go on without them."
            ) from None
