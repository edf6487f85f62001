"""Tables as labs save them: CSV, TSV or xlsx, compressed or not, or a DataFrame."""

from cellnoise.formats.tables.columns import find_column, numeric_column
from cellnoise.formats.tables.reader import TableSource, read_table

__all__ = ["TableSource", "find_column", "numeric_column", "read_table"]
