import pickle

import pytest
from filelock import FileLock

import tests.with_tensorflow  # noqa: F401
from sar_keras.datasets.simulator import write_simulated_dataset
from tests.helpers import geo_tags, run, save, ship
from tests.runs.shared_run import FLAGS, ODD_CLASS


@pytest.fixture(scope="session")
def data(common_folder):
    with FileLock(common_folder / "data.lock"):
        if not (folder := common_folder / "data").exists():
            write_simulated_dataset(folder, per_class=24, side=64)
            (folder / "Fishing").rename(folder / ODD_CLASS)
            for name in ("original", "copy"):
                save(folder / "Tanker" / f"{name}.tif", ship(500), extratags=geo_tags(2))
    return folder


@pytest.fixture(scope="session")
def training(data, common_folder):
    """One run by the command, of paper 1's whole method, that most tests here share."""
    moved, outcome = common_folder / "moved 船", common_folder / "training.pickle"
    with FileLock(common_folder / "training.lock"):
        if not outcome.exists():
            result = run("train", *FLAGS, f"--data_dir={data}", f"--run_dir={common_folder}/first")
            assert result.returncode == 0, result.stderr
            # Every later use also shows that a run works after being moved.
            (common_folder / "first").rename(moved)
            outcome.write_bytes(pickle.dumps(result))
    return moved, pickle.loads(outcome.read_bytes())


@pytest.fixture(scope="session")
def run_dir(training):
    return training[0]
