from functools import partial

import pytest

from warmfleet.commands.tune.sources import jobs_csv


@pytest.fixture
def csv_of(tmp_path):
    def write(jobs):
        path = tmp_path / "jobs.csv"
        jobs_csv.write(path, jobs)
        return path

    return write


@pytest.fixture
def tune(warmfleet):
    return partial(warmfleet, "tune")
