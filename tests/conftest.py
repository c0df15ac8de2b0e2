import logging
from types import SimpleNamespace

import pytest
from hypothesis import settings

from crossrank.cli.app import main
from crossrank.cli.scenes import draw_scenes
from crossrank.registry import fit, import_dataset
from tests.planted import dataset_of, planted_rows

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def planted():
    return dataset_of(planted_rows())


@pytest.fixture(scope="session")
def model(planted):
    return fit(planted, ranker="plsa:topics=8", verifier="elm:nodes=200")


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Drawn photos, their table, and a stored dataset and model. Tests must not change them."""
    folder = tmp_path_factory.mktemp("scenes")
    table = draw_scenes(folder, 150)
    dataset = import_dataset(table, folder / "dataset", encoder="grid")
    fit(dataset, folder / "model", ranker="plsa:topics=8")
    return SimpleNamespace(
        folder=folder, table=table, dataset=folder / "dataset", model=folder / "model"
    )


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    log = logging.getLogger("crossrank")
    for attribute in ("handlers", "level", "propagate"):
        monkeypatch.setattr(log, attribute, getattr(log, attribute))

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ending.value.code or 0, out=out, err=err)

    return run
