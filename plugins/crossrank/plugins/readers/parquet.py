"""Parquet files."""

from pathlib import Path

import attrs
import pyarrow as pa

from crossrank.core import Reader


@attrs.frozen
class Parquet(Reader):
    """A Parquet file, such as 'crossrank export' writes."""

    suffixes = (".parquet", ".pq")

    def read(self, source: Path) -> pa.Table:
        import pyarrow.parquet as pq  # Slow to import, and every import asks every reader.

        return pq.ParquetFile(source).read()
