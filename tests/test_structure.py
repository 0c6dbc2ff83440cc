"""The shape that docs/development.md describes."""

import ast
import re
import subprocess
import sys

import pytest

from tests.helpers import ROOT

PACKAGE = ROOT / "sar_keras"
ORDER = [
    *("errors", "utils", "config", "chips", "datasets", "sidelobe", "scenes", "ais", "preparation"),
    *(
        "losses",
        "models",
        "acceleration",
        "training",
        "voters",
        "ensemble",
        "evaluation",
        "reports",
        "export",
    ),
    *("runs", "inference", "pipeline", "commands", "studies"),
]
# A command's entry point, and the file that gathers the documented names.
FRONT_DOORS = (PACKAGE / "export" / "__main__.py", PACKAGE / "runs" / "__init__.py")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def imports_within(package):
    paths = (path for path in (PACKAGE / package).rglob("*.py") if path not in FRONT_DOORS)
    return {name for path in paths for name in imports_of(path)}


@pytest.mark.parametrize("package", sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py")))
def test_a_package_imports_only_those_before_it(package):
    used = {name.split(".")[1] for name in imports_within(package) if name.startswith("sar_keras.")}
    assert used <= set(ORDER[: ORDER.index(package) + 1])
    assert not [name for name in imports_within(package) if name.startswith("keras.src")]


@pytest.mark.parametrize(
    "package", ["models", "losses", "acceleration", "training", "ensemble", "evaluation", "export"]
)
def test_the_model_half_does_not_know_the_recipe(package):
    assert "sar_keras.config.recipe" not in imports_within(package)


def test_the_data_half_the_pages_and_the_commands_load_no_keras():
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for package in [
            *ORDER[1 : ORDER.index("losses")],
            "reports",
            "runs",
            "inference",
            "commands",
            "studies",
        ]
        for path in (PACKAGE / package).rglob("*.py")
    ]
    check = f"import sys, {', '.join(modules)}"
    check += "; print({'tensorflow', 'keras'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True, cwd=ROOT).strip() == "set()"


def test_commands_start_without_the_libraries_that_only_some_need():
    check = "import sys; from sar_keras.runs import *; "
    check += "print({'pyarrow', 'scipy.spatial', 'shapely'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True, cwd=ROOT).strip() == "set()"


def test_only_the_migrations_tell_old_formats_apart():
    compares_a_version = re.compile(r"version(\"\])? *(<|<=|>|>=|==|!=) *\d")
    found = [path.name for path in PACKAGE.rglob("*.py") if compares_a_version.search(path.read_text())]
    assert found == ["migrations.py"]
