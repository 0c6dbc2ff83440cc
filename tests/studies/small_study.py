"""The smoke study, made smaller still."""

FLAGS = (
    "--flagfile=configs/studies/smoke.cfg",
    "--weights=none",
    "--image_size=32",
    "--epochs=6",
    "--drop_stages=3",
)
RUNS = [f"runs/{variant}/seed{seed}" for seed in (0, 1) for variant in ("raw", "suppressed")]
ODD_CLASS = "=<b>|a_b&$"
