"""Execute copies of notebooks in one kernel, which then imports its libraries and loads its models only once.

The launcher calls this with a JSON list of {"notebook", "copy", "parameters", "title"}.
"""

import json
import sys
from pathlib import Path

import papermill
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync


def main(jobs: list[dict]) -> None:
    kernel = AsyncKernelManager(kernel_name="python3")
    try:
        for job in jobs:
            print(job["title"], flush=True)
            Path(job["copy"]).parent.mkdir(parents=True, exist_ok=True)
            options = {"km": kernel, "cwd": Path(job["notebook"]).parent, "stderr_file": sys.stderr}
            options["extra_arguments"] = ["--IPKernelApp.log_level=ERROR"]
            papermill.execute_notebook(job["notebook"], job["copy"], job["parameters"], progress_bar=False, **options)
    except papermill.PapermillExecutionError as error:
        sys.exit(f"{error.ename}: {error.evalue}\nThe notebook as far as it ran is {job['copy']}.")
    finally:
        if kernel.has_kernel:
            run_sync(kernel.shutdown_kernel)(now=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
