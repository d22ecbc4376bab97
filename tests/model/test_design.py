"""Flashed boards carry these identities. They must not change."""

import pytest

from houghchip.hw.recogniser.vectors import scripted_recogniser
from houghchip.model.config import ArraySize, ChipConfig
from houghchip.model.recogniser import FRONT_END, Rule


@pytest.mark.parametrize(
    ("design", "identity"),
    [
        (ChipConfig(), "000000000050704044ac000020000400"),
        (FRONT_END, "46ef89d85168b73e"),
    ],
)
def test_a_design_keeps_its_released_identity(design, identity):
    assert design.identity.hex() == identity


def test_a_recogniser_keeps_the_identity_that_its_image_carries():
    recogniser = scripted_recogniser(FRONT_END, [[1, 0]], Rule(1, 0, 1, 0, 1))
    assert recogniser.identity.hex() == "46ef89d85168b73e2ab047bf71b5739a"


def test_patterns_gains_and_sizes_all_have_identities_of_their_own():
    changes = {}, {"max_gain": 2}, {"max_gain": 4}, {"pattern": [1] * 42}, {"pattern": [0.5] * 42}
    configs = [ChipConfig(threshold=n, **change) for change in changes for n in (4, 42)]
    assert len({design.identity for design in (*configs, ChipConfig().size)}) == 11
    assert not any(ArraySize.from_identity(config.identity) for config in configs)
    assert ArraySize.from_identity(ChipConfig().size.identity) == ArraySize(42, 32)


def test_an_array_is_read_back_from_its_identity():
    config = ChipConfig(130.5, 48000, 200, 7)
    assert ChipConfig.from_identity(config.identity) == config
