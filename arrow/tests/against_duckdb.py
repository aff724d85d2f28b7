"""against_duckdb.py PROGRAM [FOLDER]: compares the example `sales_by_region` with DuckDB, on files that it makes.

The files stay in FOLDER, if one is given. The program runs on the device that WARPLINE_DEVICE names.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

# The example reads these rows as four batches, which is one more than it has streams.
SALES = 800_000
FIRST_DAY = 19_800

# Every column has nulls. Some sales name a store that does not exist, and one region has no sales.
TABLES = f"""
CREATE MACRO draw(row, salt, count) AS (hash(row * 16 + salt) % count)::INTEGER;
CREATE MACRO or_null(row, salt, value) AS if(draw(row, salt, 23) = 0, NULL, value);

CREATE TABLE stores AS
SELECT or_null(i, 0, i * 1_000_000_007) AS store,
       or_null(i, 1, ['North', 'South', 'Île-de-France', '関東', ''][1 + draw(i, 2, 5)]) AS region
FROM range(900) AS numbers(i)
UNION ALL SELECT -1, 'Closed';

CREATE TABLE sales AS
SELECT 'not read' AS note,
       or_null(i, 3, draw(i, 4, 1000)::BIGINT * 1_000_000_007) AS store,
       or_null(i, 5, DATE '2024-01-01' + draw(i, 6, 366)) AS day,
       or_null(i, 7, draw(i, 8, 2000) - 20) AS quantity,
       or_null(i, 9, draw(i, 10, 5_000_000)) AS cents,
       or_null(i, 11, draw(i, 12, 10) = 0) AS is_refunded
FROM range({SALES}) AS numbers(i);
"""

QUERY = """
SELECT coalesce(region, 'NULL'), count(*), sum(quantity::BIGINT * cents)
FROM read_parquet($sales) JOIN read_parquet($stores) USING (store)
WHERE day >= DATE '1970-01-01' + $first_day AND NOT is_refunded AND quantity IS NOT NULL AND cents IS NOT NULL
GROUP BY region ORDER BY region NULLS LAST
"""


def check(program: str, folder: Path) -> None:
    database = duckdb.connect()
    database.execute(TABLES)

    def write(name: str, query: str) -> str:
        path = str(folder / f"{name}.parquet")
        database.sql(query).write_parquet(path)
        return path

    def run(sales: str, stores: str) -> subprocess.CompletedProcess[str]:
        command = [program, sales, stores, str(FIRST_DAY)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    def compare(sales: str, stores: str, regions: int) -> None:
        rows = database.execute(QUERY, {"sales": sales, "stores": stores, "first_day": FIRST_DAY}).fetchall()
        assert len(rows) == regions, rows
        expected = "".join(f"{region}\t{count}\t{revenue}\n" for region, count, revenue in rows)
        result = run(sales, stores)
        assert result.returncode == 0, result.stderr
        assert result.stdout == expected, f"Warpline gives\n{result.stdout}and DuckDB gives\n{expected}"

    def expect_error(sales: str, stores: str, words: str) -> None:
        result = run(sales, stores)
        assert result.returncode == 1 and words in result.stderr, result.stderr

    sales = write("sales", "FROM sales")
    stores = write("stores", "FROM stores")
    few_sales = write("few_sales", "FROM sales LIMIT 100")
    compare(sales, stores, regions=6)
    compare(write("no_sales", "FROM sales LIMIT 0"), stores, regions=0)
    compare(few_sales, write("no_stores", "FROM stores LIMIT 0"), regions=0)

    floats = write("floats", "SELECT * REPLACE (cents / 100 AS cents) FROM sales LIMIT 100")
    expect_error(floats, stores, "column `cents`: a `Column<i32>` cannot hold Arrow's type Float64")
    expect_error(stores, stores, "has no column `day`")
    expect_error(few_sales, write("twice", "FROM stores UNION ALL FROM stores"), "a store in more than one row")
    print(f"sales_by_region agrees with DuckDB {duckdb.__version__} on {SALES} rows")


def main() -> None:
    match sys.argv[1:]:
        case [program]:
            with tempfile.TemporaryDirectory() as folder:
                check(program, Path(folder))
        case [program, folder]:
            Path(folder).mkdir(parents=True, exist_ok=True)
            check(program, Path(folder))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
