"""Proximal Policy Optimization, as in OpenAI's train-procgen."""

from shiftlab.agents.ppo_method import PpoMethod


class PPO(PpoMethod):
    source = "Schulman et al. (2017), https://arxiv.org/abs/1707.06347"
