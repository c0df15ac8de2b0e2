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

        # Decoded whole, a column of vectors briefly takes several times its size.
        file = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        return pa.Table.from_batches(file.iter_batches(4096), file.schema_arrow)
