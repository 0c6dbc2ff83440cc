import errno
import signal
import subprocess

import numpy as np
import pytest
import tensorflow as tf

from sar_keras.utils.backend import plain_errors
from sar_keras.utils.storage import write_csv, write_text
from tests.helpers import ROOT, assert_one_line_error, command_line, probabilities_in, read_csv, run
from tests.runs.shared_run import FLAGS

pytestmark = pytest.mark.slow


def start_until(line, flags):
    process = subprocess.Popen(
        command_line("train", *flags),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=ROOT,
        # Tests started in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    printed = ""
    while line not in printed:
        more = process.stdout.readline()
        assert more, process.stderr.read()
        printed += more
    return process, printed


def test_a_run_survives_a_kill_ctrl_c_a_rival_and_a_full_disk(run_dir, data, tmp_path):
    resource = pytest.importorskip("resource")
    flags = (*FLAGS, f"--data_dir={data}", f"--run_dir={tmp_path}/run")

    process, _ = start_until("Epoch 3/", flags)
    process.send_signal(signal.SIGSTOP)
    assert_one_line_error(run("train", *flags), "in use by another process")
    process.kill()
    process.communicate()

    process, printed = start_until("Epoch 12/", flags)
    assert "Resuming at epoch 4" in printed
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130

    # A limit on file size fails a write just as a full disk does, and needs no disk of its own.
    limited = subprocess.run(
        command_line("train", *flags),
        capture_output=True,
        text=True,
        cwd=ROOT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )
    assert_one_line_error(limited, "model.keras", "repeat the command")
    assert not (tmp_path / "run" / "metrics.json").exists()

    assert run("train", *flags).returncode == 0
    np.testing.assert_allclose(
        probabilities_in(tmp_path / "run" / "predictions.csv"),
        probabilities_in(run_dir / "predictions.csv"),
        atol=1e-3,
    )
    losses = [
        [float(row["loss"]) for row in read_csv(one / "history.csv")] for one in (run_dir, tmp_path / "run")
    ]
    np.testing.assert_allclose(*losses, rtol=1e-4)
    assert {path.name for path in (tmp_path / "run").iterdir()} == {path.name for path in run_dir.iterdir()}


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    def rows():
        yield ["new"]
        raise OSError(errno.ENOSPC, "No space left on device")

    write_text(tmp_path / "a.csv", "old")
    with pytest.raises(OSError, match=r"a\.csv"):
        write_csv(tmp_path / "a.csv", ["column"], rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_tensorflows_full_disk_is_an_ordinary_one(tmp_path):
    with pytest.raises(OSError, match="disk is full"), plain_errors(tmp_path):
        raise tf.errors.ResourceExhaustedError(None, None, "events.out; No space left on device")
