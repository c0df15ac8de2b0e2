"""Several systems on the same rows: trials, statistics and the report."""
