"""SAC on random crops of a larger picture. It acts on the central crop."""

from shiftlab.agents.sac_method import SacMethod


class RAD(SacMethod):
    source = "Laskin et al. (2020), https://arxiv.org/abs/2004.14990"
    weak = "crop"
