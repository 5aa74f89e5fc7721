import pytest

from shiftlab.sweep.capacity import with_default_cpus
from support.training import settings_of


@pytest.mark.parametrize(
    ("given", "cores", "trials", "expected"),
    [
        ({}, 16, 1, 1),
        ({"resources.cpus": 3}, 16, 1, 3),
        ({"preset": "paper"}, 16, 1, 8),
        ({"preset": "paper"}, 16, 4, 4),
        ({"preset": "paper", "resources.runners": 1}, 16, 4, 3),
        ({"preset": "paper"}, 2, 10, 1),
        ({"env": "procgen/starpilot", "algorithm": "ppo"}, 2, 1, 2),
    ],
)
def test_a_trial_gets_its_share_of_the_cores_if_its_batch_can_use_them(given, cores, trials, expected):
    assert with_default_cpus(settings_of(**given), cores, trials).resources.cpus == expected
