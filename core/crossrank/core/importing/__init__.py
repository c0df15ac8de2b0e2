"""From the rows that a reader gives to a checked, encoded dataset."""
