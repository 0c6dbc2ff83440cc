import numpy as np

# Markup, a formula and another script in one class name.
ODD_CLASS = "=<b>漁船$_$"
FLAGS = (
    "--flagfile=configs/paper_dml.cfg",
    "--weights=none",
    "--image_size=32",
    "--drop_stages=2",
    "--epochs=12",
    "--batch_size=8",
    "--learning_rate=5e-4",
    "--proxy_learning_rate=1e-2",
    "--circle_scale=8",
    "--schedule=cosine",
    "--keep=best_accuracy",
    "--merge_validation=0",
    "--rotation=180",
    "--flip_averaging",
    "--test_fraction=0.25",
)


def platform(seed):
    """Unlike any simulated ship: a bright ring."""
    radius = np.hypot(*(np.indices((64, 64)) - 31.5))
    return np.random.default_rng(seed).rayleigh(4 + 120 * (abs(radius - 20) < 3)).astype(np.float32)
