"""Soft Actor-Critic from pixels, with no augmentation."""

from shiftlab.agents.sac_method import SacMethod


class SAC(SacMethod):
    source = "Haarnoja et al. (2018), https://arxiv.org/abs/1812.05905"
    weak = "none"
