"""One file per method, and all that a method of your own needs to import. docs/guides/new-method.md is the guide."""

from shiftlab.agents.actions import Actions
from shiftlab.agents.averaging import Follower
from shiftlab.agents.encoders import Encoder, FrameMasker, with_vectors
from shiftlab.agents.method import Stage
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.ppo_method import PolicyStep, PpoMethod
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import CriticStep, SacMethod, Views
from shiftlab.agents.sac_networks import Actor
from shiftlab.agents.terms import Loss, Metrics
from shiftlab.errors import InputError
from shiftlab.methods.curl import CURL
from shiftlab.methods.drac import DrAC
from shiftlab.methods.drq import DrQ
from shiftlab.methods.drqv2 import DrQV2
from shiftlab.methods.madi import MaDi
from shiftlab.methods.masker import Masker, PrivilegedMasker
from shiftlab.methods.misa import MISA
from shiftlab.methods.pad import PAD
from shiftlab.methods.pieg import PIEG
from shiftlab.methods.ppo import PPO
from shiftlab.methods.rad import RAD
from shiftlab.methods.rdr import RDR
from shiftlab.methods.reptile import Reptile
from shiftlab.methods.sac import SAC
from shiftlab.methods.sada import SADA
from shiftlab.methods.secant import SECANT
from shiftlab.methods.sgqn import SGQN
from shiftlab.methods.simgrl import SimGRL
from shiftlab.methods.soda import SODA
from shiftlab.methods.svea import SVEA
from shiftlab.methods.wappo import WAPPO
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import SIMULATOR_MASKS, TARGET_PICTURES, TARGET_REWARDS

__all__ = [
    "CURL",
    "MISA",
    "PAD",
    "PIEG",
    "PPO",
    "RAD",
    "RDR",
    "SAC",
    "SADA",
    "SECANT",
    "SGQN",
    "SIMULATOR_MASKS",
    "SODA",
    "SVEA",
    "TARGET_PICTURES",
    "TARGET_REWARDS",
    "WAPPO",
    "Actions",
    "Actor",
    "Batch",
    "CriticStep",
    "DrAC",
    "DrQ",
    "DrQV2",
    "Encoder",
    "Follower",
    "FrameMasker",
    "InputError",
    "Loss",
    "MaDi",
    "Masker",
    "Metrics",
    "Optimizer",
    "PolicyStep",
    "PpoMethod",
    "PrivilegedMasker",
    "Reptile",
    "SacMethod",
    "SimGRL",
    "Stage",
    "Views",
    "setting",
    "with_vectors",
]
