"""CSV through `read_files` and Auto Loader, beside `spark.read`: one large file, and many."""

import time

from benchmarks.bench import Bench

_READS = {
    "spark.read": "spark.read.csv(FOLDER, header=True, inferSchema=True)",
    "read_files": "spark.sql(f\"FROM read_files('{FOLDER}', format => 'csv')\")",
    "Auto Loader": 'spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv")'
    '.option("cloudFiles.inferColumnTypes", True).load(FOLDER)',
}


def reading_files(bench: Bench) -> None:
    def run(read: str, folder: str) -> float:
        source = bench.folder / "files.py"
        source.write_text(f"import dlt\nFOLDER = '/{folder}'\ndlt.table(lambda: {read}, name='t')")
        return bench.dltlab("run", source, "--schema", f"f{time.monotonic_ns()}")

    for files, rows in ((1, 1_000_000), (1, 3_000_000), (2000, 1)):
        folder = bench.folder / f"lab/dbfs/csv{files}x{rows}"
        folder.mkdir(parents=True)
        for number in range(files):
            lines = (f"{number + n},{n % 97},n{n % 13}\n" for n in range(rows))
            (folder / f"{number}.csv").write_text("id,size,name\n" + "".join(lines))
        print(f" {files:,} files of {rows:,} rows")
        bench.compare(
            {name: lambda r=read, f=folder.name: run(r, f) for name, read in _READS.items()}
        )
