"""One run of a study, as a worker process does it."""

import contextlib
import threading
from dataclasses import dataclass
from pathlib import Path

from sar_keras.config.study_plan import Execution, PlannedRun
from sar_keras.datasets.splits import SEEN
from sar_keras.errors import InputError, explain, first_line
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.studies.prepared import PreparedChips
from sar_keras.utils.backend import uses_tensorflow
from sar_keras.utils.console import silenced

# A run clears Keras's global state and silences the process, so a Dask worker's threads must take turns.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Job:
    run: PlannedRun
    study_dir: Path  # absolute, as are the next two
    prepared: Path
    working_dir: Path
    execution: Execution

    @property
    def folder(self) -> RunFolder:
        return folder_of(self.run, self.study_dir)

    @property
    def exports(self) -> bool:
        return self.execution.export and uses_tensorflow()

    @property
    def is_done(self) -> bool:
        folder = self.folder
        return (
            folder.is_finished and folder.model.exists() and (folder.saved_model.exists() or not self.exports)
        )

    def describe(self, prepared: PreparedChips) -> RunDescription:
        folder = self.folder
        return folder.read_description() if folder.is_started else prepared.describe(self.run.recipe)


def folder_of(run: PlannedRun, study_dir: Path) -> RunFolder:
    return RunFolder(study_dir / run.path, "rename the variant, or use a new --study_dir")


def run_job(job: Job) -> str:
    """Returns why the run failed, or an empty string."""
    try:
        with _ONE_AT_A_TIME, silenced():
            _run(job)
    except (InputError, OSError, MemoryError) as error:
        return explain(error)
    except Exception as error:  # whatever it was, the other runs continue
        return f"{type(error).__name__}: {first_line(error)}; train with this run's flags.cfg to see more"
    return ""


def _run(job: Job) -> None:
    if not job.prepared.exists():
        raise InputError(f"{job.prepared}: the worker cannot see it; put the study on a shared file system")
    prepared = PreparedChips.open(job.prepared)
    folder = job.folder
    from sar_keras.pipeline.completing import complete_run, release_models
    from sar_keras.pipeline.inputs import RunInputs

    with folder.locked(), contextlib.ExitStack() as afterwards:
        afterwards.callback(release_models)
        run = job.describe(prepared)
        seen, test = prepared.read(run, SEEN, ["test"])
        inputs = RunInputs(
            data_dir=Path(prepared.data_dir),
            seen=seen,
            test=test,
            identities=prepared.as_seen(run.indices(*SEEN)),
            working_dir=job.working_dir,
            tags={"variant": job.run.variant},
        )
        complete_run(folder, run, inputs, job.execution.devices, job.exports)
