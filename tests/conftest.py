import pytest
from hypothesis import settings

from olfnb.data.sources import is_fetched

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    if not is_fetched():
        for item in items:
            if item.get_closest_marker("data"):
                item.add_marker(pytest.mark.skip(reason="needs the data sets: run `olfnb data fetch`"))
