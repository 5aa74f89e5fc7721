"""SAC on randomly shifted pictures, with one view each of o and o′, as in the Generalization Benchmark."""

from shiftlab.agents.sac_method import SacMethod


class DrQ(SacMethod):
    source = "Kostrikov et al. (2020), https://arxiv.org/abs/2004.13649"
    weak = "shift"
