"""What bounds each CUDA kernel, by Nsight Compute. As a script, it takes the steps that are profiled."""

import io
import shutil
import subprocess
import sys
from collections.abc import Iterator

import pandas as pd

from outcouple.solver import Execution, Steps, run
from outcouple.solver.bench import led_scene

SHAPE = 512, 512, 512
CASES = [("two-pass", "single"), ("fused", "single"), ("two-step", "single"), ("two-step", "half")]
METRICS = {
    "gpu__time_duration.sum": "ns",
    "dram__bytes.sum": "bytes",
    "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed": "memory_percent",
    "lts__throughput.avg.pct_of_peak_sustained_elapsed": "l2_percent",
    "sm__issue_active.avg.pct_of_peak_sustained_elapsed": "issue_percent",
}


def kernel_limits() -> Iterator[dict[str, object]]:
    """A row for each launch of two steps of each case, in turn."""
    if ncu := shutil.which("ncu"):
        options = "--clock-control none --csv --page raw --print-units base -k regex:step_(h|e|fused|twice)$"
        command = [ncu, *options.split(), "--metrics", ",".join(METRICS), sys.executable, __file__]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        table = pd.read_csv(io.StringIO(output[output.index('"ID"') :]), skiprows=[1], thousands=",")
        yield from table[["Kernel Name", *METRICS]].rename(columns=METRICS).to_dict("records")


if __name__ == "__main__":
    for scheme, precision in CASES:
        run(led_scene(SHAPE), Steps(2), Execution("cuda", scheme=scheme, precision=precision))
