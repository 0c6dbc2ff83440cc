import numpy as np

from sar_keras.datasets.simulator import simulate_chip


def test_sidelobes_run_along_the_scatterers_row_and_column():
    chip = simulate_chip("Fishing", np.random.default_rng(0))
    row, column = np.unravel_index(chip.ship_alone.argmax(), chip.hull.shape)
    assert chip.hull[row, column]
    cross = chip.ship_alone[row, :30].mean(), chip.ship_alone[:30, column].mean()
    assert min(cross) > 10 * chip.ship_alone[:30, :30].mean()


def test_the_sea_is_rayleigh_speckle():
    sea = simulate_chip("Fishing", np.random.default_rng(1), 256).amplitudes[:80, :80]
    assert abs(sea.std() / sea.mean() - np.sqrt(4 / np.pi - 1)) < 0.02
