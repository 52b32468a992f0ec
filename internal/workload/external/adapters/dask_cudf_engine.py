"""dask-cudf, with one worker for each GPU. It has never been run against cuDF itself.

Lambdas are sent to the workers by value, so they do not need this file.
"""

from typing import Any

import cudf
import cupy
import dask_cuda
import dask_cudf

import dask_engine
from cudf_engine import GPUFrames, require_gpu
from protocol import Job, Refusal


class Adapter(GPUFrames, dask_engine.Adapter):
    def __init__(self, job: Job) -> None:
        require_gpu(job)
        super().__init__(job)

    def describe(self) -> None:
        super().describe()
        # Dask looks versions up by the name given to pip, which varies here, as in cudf-cu12.
        found = self.client.run(lambda: (cudf.__version__, dask_cudf.__version__)).values()
        for i, name in enumerate(("cudf", "dask-cudf")):
            self.versions[name] = ",".join(sorted({versions[i] for versions in found}))
        if not self.job.scheduler_address:
            self.settings |= {"allocator": "pool", "protocol": "tcp"}

    def start_cluster(self) -> Any:
        gpus = cupy.cuda.runtime.getDeviceCount()
        if self.job.workers > gpus:
            raise Refusal(f"each worker needs a GPU of its own; pass --num-workers {gpus} or fewer")
        return dask_cuda.LocalCUDACluster(
            n_workers=self.job.workers,
            threads_per_worker=self.job.threads or 1,
            protocol="tcp",
            # The pool grows as needed. It starts small because the parts are converted on the first GPU.
            rmm_pool_size="1GiB",
            # With neither limit, nothing is spilled.
            device_memory_limit=None,
            **(dask_engine.LOCAL_CLUSTER | {"memory_limit": None}),
        )

    def wait(self, frame: Any) -> set[Any]:
        keys = super().wait(frame)
        self.client.run(lambda: cupy.cuda.runtime.deviceSynchronize())
        return keys
