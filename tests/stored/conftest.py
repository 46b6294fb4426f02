import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def unpack(tmp_path_factory):
    """Gives a new folder with the files of one of the archives here."""

    def unpacked(name):
        folder = tmp_path_factory.mktemp(name)
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
            archive.extractall(folder, filter="data")
        return folder

    return unpacked
