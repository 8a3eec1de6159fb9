from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run the trials of reliability at their full size")


@pytest.fixture(scope="session")
def sized(request):
    """Chooses between a trial's quick size and the full one that docs/reliability.md states."""
    return lambda quick, thorough: thorough if request.config.getoption("--thorough") else quick


@pytest.fixture(scope="session")
def shared_data():
    """Openly licensed photos that lie beside the checkout where the project is developed."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the photos in ../shared are not here")
    return folder


@pytest.fixture(scope="session")
def s3():
    """Our own S3 server on loopback, and the environment that reaches it. Yields a client."""
    s3fs, moto = pytest.importorskip("s3fs"), pytest.importorskip("moto.server")
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        yield s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
    server.stop()
