import pytensor
import pytest


@pytest.fixture
def interpreted():
    """Run graphs without compiling them, which is much quicker for a few evaluations."""
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield
