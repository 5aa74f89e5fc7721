"""One file per method, and all that a method of your own needs to import. docs/guides/new-method.md is the guide."""

from shiftlab.agents.actions import Actions
from shiftlab.agents.averaging import Follower
from shiftlab.agents.encoders import Encoder, with_vectors
from shiftlab.agents.method import Stage
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.ppo_method import PolicyStep, PpoMethod
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import CriticStep, SacMethod, Views
from shiftlab.agents.terms import Loss, Metrics
from shiftlab.methods.drq import DrQ
from shiftlab.methods.ppo import PPO
from shiftlab.methods.rad import RAD
from shiftlab.methods.rdr import RDR
from shiftlab.methods.sac import SAC
from shiftlab.methods.sada import SADA
from shiftlab.methods.secant import SECANT
from shiftlab.methods.svea import SVEA
from shiftlab.methods.wappo import WAPPO
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import TARGET_PICTURES

__all__ = [
    "PPO",
    "RAD",
    "RDR",
    "SAC",
    "SADA",
    "SECANT",
    "SVEA",
    "TARGET_PICTURES",
    "WAPPO",
    "Actions",
    "Batch",
    "CriticStep",
    "DrQ",
    "Encoder",
    "Follower",
    "Loss",
    "Metrics",
    "Optimizer",
    "PolicyStep",
    "PpoMethod",
    "SacMethod",
    "Stage",
    "Views",
    "setting",
    "with_vectors",
]
