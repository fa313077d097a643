"""Writes the rows of a CSV file as Parquet, with pyarrow's default compression and encodings."""

import sys

import pyarrow.csv
import pyarrow.parquet

source, target, rows_in_group = sys.argv[1:]
options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
table = pyarrow.csv.read_csv(source, convert_options=options)
pyarrow.parquet.write_table(table, target, row_group_size=int(rows_in_group))
