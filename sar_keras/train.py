"""Trains, scores and exports a ship classifier. Repeat the command to resume it.

python -m sar_keras.train [--flagfile=NAME] --data_dir=DIR --run_dir=RUN
python -m sar_keras.train --simulate --run_dir=RUN
"""

from pathlib import Path

from sar_keras.config.command_line import Given, run_command
from sar_keras.config.options import DeviceOptions
from sar_keras.config.recipe import Recipe
from sar_keras.config.weights import weights_file
from sar_keras.errors import require_path

PATHS = {
    "data_dir": "The labelled chips: a folder in a known layout, or a CSV manifest.",
    "run_dir": "The folder that gets everything about this run.",
}


def main(given: Given) -> None:
    recipe = Recipe.pick(given)
    if given.get("data_dir"):
        require_path(given["data_dir"], "data_dir")
    # A run that has its checkpoint no longer needs the starting weights.
    if (file := weights_file(recipe.weights)) and not Path(given["run_dir"]).exists():
        require_path(file, "weights")
    from sar_keras.runs import train

    train(given.get("data_dir"), given["run_dir"], recipe, DeviceOptions.pick(given).devices)


if __name__ == "__main__":
    run_command(main, __doc__, PATHS, DeviceOptions, Recipe, optional_paths=("data_dir",))
