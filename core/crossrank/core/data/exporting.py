"""A dataset as one Parquet file, whose metadata names the encoders."""

from pathlib import Path

import pyarrow as pa

from crossrank.core import store
from crossrank.core.errors import CrossrankError

METADATA_KEY = b"crossrank"


def export_parquet(table: pa.Table, target: Path) -> None:
    import pyarrow.parquet as pq  # Slow to import.

    if target.suffix.lower() != ".parquet":
        raise CrossrankError(f"Cannot export to {target}: the name must end in .parquet.")
    if target.exists():
        try:
            ours = METADATA_KEY in (pq.read_schema(target).metadata or {})
        except (OSError, pa.ArrowException):
            ours = False
        if not ours:
            raise CrossrankError(
                f"{target} exists and is not a crossrank export, so it was left alone. "
                "Choose another name."
            )
    with store.replacing(target) as scratch:
        pq.write_table(table, scratch)
