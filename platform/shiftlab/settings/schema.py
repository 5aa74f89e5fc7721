"""The frozen, typed settings of one trial. presets.py fills in what a spec leaves out.

A default is also what a record means where it lacks the setting, so a new setting's default must change nothing.

Standard library only, so that `agents` can use these on a bare machine. pydantic reads the limits in `metadata`.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

from shiftlab.settings.fields import Schedule, Traits, mapping, setting

Strategy = Literal["erase", "noise", "swap"]
Radius = float | tuple[float, float]
Render = Literal["scored", "full", "coarse", "fast"]
Pixels = Literal["raw", "zero_mean", "centered", "rows"]
Convolutions = tuple[tuple[int, int, int], ...]

TARGET_PICTURES = "unlabelled target pictures"  # the needs that Shiftlab itself supplies
SIMULATOR_MASKS = "the simulator's masks"
TARGET_REWARDS = "rewards in the target domain"
OVERLAYS = ("overlay", "moving_overlay", "sliding_overlay", "mixed", "all")  # the strong views that need pictures
STRONG_VIEWS = ("conv", "geometric", *OVERLAYS)
_ELEVEN_LAYERS = ((32, 3, 2), *[(32, 3, 1)] * 10)


@dataclass(frozen=True)
class Observation:
    size: int = setting(84, "Side of the square picture that the network sees, in pixels.", ge=16, le=256)
    frame_stack: int = setting(3, "Frames in one observation.", ge=1, le=16)
    action_repeat: int = setting(4, "Frames for which each action is held.", ge=1, le=100)
    render: Render = setting("full", "dm_control's pictures in training. `scored` are those of the test.")
    camera: int = setting(0, "MuJoCo: the number of the camera. Quadruped's default is 2.", ge=0)
    vector: tuple[str, ...] = setting((), "Entries of the env's own observation to give the agent beside the picture.")


@dataclass(frozen=True)
class Srm:
    probability: float = setting(0.5, "Chance that a batch is masked.", scheduled=True, ge=0, le=1)
    strategy: tuple[Strategy, ...] = setting(("erase", "noise", "swap"), "Drawn from, per batch.", min_length=1)
    r1: Radius = setting((0.0, 0.5), "Inner radius in cycles per pixel: a number, or [low, high] to draw from.")
    r2: Radius = setting((0.0, 0.5), "Outer radius, likewise. A drawn one is never below r1.")
    width: Radius | None = setting(None, "In place of r2: r2 = min(r1 + width, 0.5).")
    shape: Literal["circle", "square"] = setting("circle", "The ring's outline.")
    rounded: bool = setting(False, "Round radii to 0.01 and leave out the outer edge. On by default for `square`.")
    successor: Literal["shared", "independent"] = setting("shared", "Whether o′ shares o's coin and ring.")
    swap_measure: Literal["radii", "bins"] = setting("radii", "What must pass 0.5 for a swap to take labels too.")
    swap_from: Literal["batch", "target"] = setting("batch", "Where a swap takes its ring from.")

    @property
    def widest(self) -> tuple[float, float]:
        """The least inner and the greatest outer radius that can be drawn."""
        if self.width is None:
            return bounds(self.r1)[0], bounds(self.r2)[1]
        return bounds(self.r1)[0], min(bounds(self.r1)[1] + bounds(self.width)[1], 0.5)

    @property
    def is_fixed(self) -> bool:
        """Every batch gets the same ring."""
        outer = self.r2 if self.width is None else self.width
        return not isinstance(self.r1, tuple) and not isinstance(outer, tuple)


@dataclass(frozen=True)
class Sac:
    convolutions: Convolutions = setting(
        _ELEVEN_LAYERS, "[filters, kernel, stride] per unpadded layer.", min_length=1, max_length=64
    )
    projection: int = setting(100, "Width of the actor's and the critic's projection.", ge=2, le=8192)
    hidden: int = setting(1024, "Width of the heads' two hidden layers.", ge=2, le=8192)
    layer_norm: bool = setting(False, "LayerNorm in the Q heads' hidden layers.")
    shared_projection: bool = setting(False, "The actor reads the critic's projection, which then has no tanh.")
    action_gain: float = setting(1.0, "Actions are multiplied by this where they enter the Q heads.", gt=0, le=100)
    pooling: int = setting(0, "If above 0, keep only the last maps' lowest n×n cosine components.", ge=0, le=256)
    pixels: Pixels = setting("raw", "`zero_mean` feeds x − 0.5, `centered` 4·(x − 0.5), `rows` 12·(x − row mean).")
    last_activation: bool = setting(False, "A ReLU follows the last convolution too, as it does before pooling.")
    motion_gain: float = setting(0.0, "If above 0, feed older frames as this times their change to the next.", ge=0)
    batch_size: int = setting(128, "Transitions per update.", ge=2, le=16384)
    discount: float = setting(0.99, "Per agent step.", scheduled=True, ge=0, lt=1)
    n_step: int = setting(1, "Rewards summed before the target bootstraps.", ge=1, le=100)
    learning_rate: float = setting(1e-3, "Adam, for encoder, critic and actor.", scheduled=True, gt=0, le=1)
    muon_rate: float = setting(
        0.0, "If above 0, their weight matrices take Muon's steps at this rate.", scheduled=True, ge=0, le=1
    )
    muon_every: int = setting(1, "Muon moves them at every n-th step only, and n times as far.", ge=1, le=100)
    temperature: float = setting(0.1, "Initial entropy weight.", gt=0, le=100)
    temperature_rate: float = setting(1e-4, "Adam, for the entropy weight.", scheduled=True, ge=0, le=1)
    target_entropy: float = setting(
        -1.0, "The policy's entropy that the weight seeks, per action dimension.", scheduled=True, ge=-8, le=0
    )
    updates_per_step: float = setting(1.0, "Updates per agent step.", gt=0, le=100)
    actor_every: int = setting(2, "Updates between steps of actor, temperature and targets.", ge=1)
    actor_in_burst: bool = setting(False, "Those three step at every update of the burst that follows the warm-up.")
    target_rate: float = setting(0.01, "Polyak rate of the Q heads.", gt=0, le=1)
    encoder_target_rate: float = setting(0.05, "Polyak rate of the encoder and its projection.", gt=0, le=1)
    target_encoder: bool = setting(True, "If false, the target reuses the online convolutions, saving a pass.")
    padding: int = setting(4, "Largest shift in pixels. `rad` renders 4·padding pixels more and crops.", ge=0, le=32)
    strong: str = setting("conv", f"The strong view: {', '.join(STRONG_VIEWS)} or module:function.")
    strong_share: float = setting(1.0, "The share of a batch that gets a strong view beside its weak one.", gt=0, le=1)
    conv_kernel: int = setting(3, "Side of the random convolution's kernel: 3, or 1 for small pictures.", ge=1, le=3)
    overlay_opacity: float = setting(0.5, "The overlay picture's share of the blend.", gt=0, lt=1)
    overlay_crop: bool = setting(False, "Crop and flip each overlay picture at random.")
    replay_size: int | None = setting(None, "Agent steps kept; by default all of the run.", ge=100)


@dataclass(frozen=True)
class Student:
    convolutions: Convolutions = setting(_ELEVEN_LAYERS, "`secant`: as for sac.", min_length=1, max_length=64)
    pooling: int = setting(0, "As for sac.", ge=0, le=256)
    updates_per_step: float = setting(0.75, "Its updates, at the end, per agent step of the budget.", gt=0, le=100)


@dataclass(frozen=True)
class Ppo:
    encoder: Literal["impala", "plain"] = setting("impala", "IMPALA's residual stages, or `convolutions`.")
    stages: tuple[int, ...] = setting((16, 32, 32), "Filters per IMPALA stage.", min_length=1, max_length=8)
    convolutions: Convolutions = setting(
        ((16, 4, 2), (32, 3, 2), (32, 3, 2)), "The `plain` encoder's layers, as for sac.", min_length=1, max_length=64
    )
    stem_layers: int = setting(1, "How many of those give the features that RDR and WAPPO align.", ge=1, le=64)
    embedding: int = setting(256, "Width of the layer under the policy and value heads.", ge=2, le=8192)
    rollout_steps: int = setting(256, "Steps per env between updates.", ge=1, le=100_000)
    minibatches: int = setting(8, "Per epoch.", ge=1)
    epochs: int = setting(3, "Passes over each rollout.", ge=1, le=100)
    optimizer: Literal["rmsprop", "adam"] = setting("rmsprop", "Both with ε = 1e-5.")
    learning_rate: float = setting(5e-4, "Of that optimiser.", scheduled=True, gt=0, le=1)
    discount: float = setting(0.999, "Per agent step.", ge=0, lt=1)
    gae_lambda: float = setting(0.95, "GAE's λ.", ge=0, le=1)
    clip: float = setting(0.2, "Of the probability ratio and of the value's change.", gt=0)
    entropy_weight: float = setting(0.01, "Of the entropy bonus.", scheduled=True, ge=0)
    value_weight: float = setting(0.5, "Of the value loss.", ge=0)
    max_grad_norm: float = setting(0.5, "Gradients are scaled down to this norm.", gt=0)
    consistency_weight: float = setting(0.1, "With SRM: weight of the term that ties masked to clean outputs.", ge=0)


@dataclass(frozen=True)
class Alignment:
    weight: float = setting(10.0, "λ, the weight of WAPPO's W or RDR's squared distance.", scheduled=True, ge=0)
    every: int = setting(5, "The λ term is on in every n-th minibatch.", ge=1)
    batch_size: int | None = setting(None, "Pictures per side; by default a PPO minibatch.", ge=2, le=16384)
    source_batch: Literal["rollout", "random"] = setting("rollout", "`random`: from a random policy's buffer.")
    detach_source: bool = setting(False, "If true, only the target batch moves the features.")
    estimator: Literal["critic", "matched", "silhouettes"] = setting(
        "critic", "The others need no critic. They pair pictures by their features, or by what moves in them."
    )
    critic_layers: int = setting(8, "Hidden layers of WAPPO's critic.", ge=1, le=64)
    critic_hidden: int = setting(512, "Their width.", ge=2, le=8192)
    critic_clip: float = setting(0.01, "Bound on every parameter of the critic.", gt=0)
    critic_rate: float = setting(5e-4, "RMSProp, for the critic.", scheduled=True, gt=0, le=1)


@dataclass(frozen=True)
class Target:
    domain: str | None = setting(None, "The domain that `target` names; by default look `looks.target`.")
    pictures: str | None = setting(None, "Fill the buffer from this folder, video or array file instead.")
    policy: Literal["random", "current"] = setting("random", "Who acts in the target domain to fill the buffer.")
    size: int = setting(5000, "Observations in the buffer.", ge=1, le=1_000_000)


@dataclass(frozen=True)
class Looks:
    source: int = setting(1543, "The look to train in.", ge=0, lt=2**31)
    target: int = setting(7354, "The look to transfer to.", ge=0, lt=2**31)


@dataclass(frozen=True)
class Procgen:
    difficulty: Literal["easy", "hard"] = setting("easy", "Procgen's distribution mode.")
    protocol: Literal["looks", "levels"] = setting("looks", "One look with endless layouts, or 200 stock levels.")


@dataclass(frozen=True)
class Data:
    colors: Literal["fitted", "official"] = setting("fitted", "Source of the colour domains' settings.")
    overlay: str = setting("procedural", "Overlay pictures: procedural, official, or a folder of photos.")
    davis: str = setting("official", "The clips of `distracting`: official, or a folder of clips that stands in.")


@dataclass(frozen=True)
class Evaluation:
    domains: tuple[str, ...] = setting((), "Test domains. `train` is always scored too.", max_length=200)
    validation: str | None = setting(None, "A further domain, on which a grid's best cell is chosen.")
    episodes: int = setting(30, "Per domain, at the end of training.", ge=1, le=100_000)
    info: tuple[str, ...] = setting((), "Numbers in your env's `info` to record per episode, beside `success`.")
    every: int | None = setting(None, "Frames between evaluations in training; by default a quarter.", ge=1)
    curve_episodes: int = setting(10, "Per domain, at those evaluations (at most `episodes`); 0 skips them.", ge=0)


@dataclass(frozen=True)
class Resources:
    cpus: int | None = setting(None, "Cores, and so threads, per trial; by default 1 to 8, as the batch needs.", ge=1)
    gpus: float = setting(0.0, "Share of one GPU per trial: 0.25 puts four trials on a card.", ge=0, le=1)
    runners: int = setting(0, "Remote env runners, with one more core each; 0 steps envs in the learner.", ge=0)
    compile: bool = setting(False, "SAC family: run each update as one compiled graph. Meant for GPUs.")


@dataclass(frozen=True)
class Checkpoint:
    every_seconds: float = setting(120.0, "Wall-clock time between checkpoints.", gt=0)


@dataclass(frozen=True)
class Wandb:
    project: str | None = setting(None, "Naming a project turns W&B on.")
    entity: str | None = setting(None, "User or team; by default your login's.")
    mode: Literal["online", "offline", "disabled"] = setting("online", "Offline runs go under the results folder.")


@dataclass(frozen=True)
class Settings:
    env: str = setting("dmc/cartpole-swingup", "dmc/…, manipulation/…, gym/…, procgen/…, visual-cartpole, or your own.")
    algorithm: str = setting("drq", "A built-in method, or module:Class. By default drq, or ppo for discrete actions.")
    preset: Literal["laptop", "paper"] = setting("laptop", "Fills in every setting that the spec leaves out.")
    seed: int = setting(0, "Seeds every random stream of the trial.", ge=0, lt=2**31)
    frames: int = setting(500_000, "Training budget in simulator steps, action repeat included.", ge=1, le=10**11)
    warmup_steps: int = setting(1000, "SAC family: random agent steps before learning.", ge=0)
    num_envs: int = setting(1, "Envs stepped together.", ge=1, le=4096)
    policy_averaging: int = setting(0, "If above 0, score and save the weights' mean over about n last updates.", ge=0)
    train_domain: tuple[str, ...] = setting(("plain",), "Several give domain randomisation.", min_length=1)
    precision: Literal["auto", "fp32", "bf16"] = setting(
        "auto", "Of the encoder and its inputs. `auto` asks the hardware."
    )
    init_from: str | None = setting(None, "Start from this saved policy: a policy file or a trial's folder.")
    observation: Observation = Observation()
    srm: Srm | None = None
    sac: Sac | None = None
    student: Student | None = None
    ppo: Ppo | None = None
    alignment: Alignment | None = None
    target: Target = Target()
    looks: Looks | None = None
    procgen: Procgen | None = None
    data: Data = Data()
    eval: Evaluation = Evaluation()
    resources: Resources = Resources()
    checkpoint: Checkpoint = Checkpoint()
    wandb: Wandb = Wandb()
    options: dict[str, Any] = mapping()  # of the method and other plug-ins
    schedules: dict[str, tuple[tuple[int, float], ...]] = mapping()  # by dotted key; the key holds the first value
    traits: Traits = Traits()

    def at(self, frames: int) -> Self:
        """With each scheduled setting at its value after so many frames."""
        settings = self
        for key, points in self.schedules.items():
            settings = settings.with_value(key, Schedule(points).at(frames))
        return settings

    def with_value(self, key: str, value: Any) -> Self:
        """For a key within a section."""
        section, name = key.split(".")
        before = getattr(self, section)
        after: Any = before | {name: value} if section == "options" else replace(before, **{name: value})
        return replace(self, **{section: after})

    @property
    def describes_agent(self) -> bool:
        """False only for settings that were pieced together from a file of episodes."""
        return self.sac is not None or self.ppo is not None

    @property
    def render_size(self) -> int:
        margin = 4 * self.sac.padding if self.sac and self.traits.weak == "crop" else 0
        return self.observation.size + margin

    @property
    def observation_shape(self) -> tuple[int, int, int]:
        return (3 * self.observation.frame_stack, self.render_size, self.render_size)

    @property
    def agent_steps(self) -> int:
        """The budget, rounded up to whole rounds of collection."""
        return -(-self.frames // (self.observation.action_repeat * self._round)) * self._round

    @property
    def _round(self) -> int:
        return self.num_envs * (self.ppo.rollout_steps if self.ppo else 1)

    @property
    def stage_steps(self) -> int:
        """The part of the budget that a stage after training plays: what it asks for, up to a quarter."""
        return -(-min(self.traits.stage_steps, self.agent_steps // 4) // self._round) * self._round

    @property
    def main_steps(self) -> int:
        return self.agent_steps - self.stage_steps

    def as_scored(self) -> Self:
        """With the picture size of the finished policy."""
        return self.with_value("observation.size", self.traits.scored_size or self.observation.size)

    @property
    def final_frames(self) -> int:
        return self.agent_steps * self.observation.action_repeat

    @property
    def sees_target(self) -> bool:
        swaps = self.srm is not None and self.srm.swap_from == "target" and "swap" in self.srm.strategy
        return swaps or TARGET_PICTURES in self.traits.needs

    @property
    def uses_target(self) -> bool:
        return self.sees_target or TARGET_REWARDS in self.traits.needs

    @property
    def uses_overlay(self) -> bool:
        return self.sac is not None and self.traits.strong and self.sac.strong in OVERLAYS

    @property
    def privileges(self) -> tuple[str, ...]:
        """What it had beyond pixels and rewards, apart from target pictures, which have a mark of their own."""
        started = ("a saved policy to start from",) if self.init_from else ()
        vector = (f"the env's {', '.join(self.observation.vector)}",) if self.observation.vector else ()
        return (*(need for need in self.traits.needs if need != TARGET_PICTURES), *started, *vector)

    @property
    def scored_domains(self) -> tuple[str, ...]:
        validation = [self.eval.validation] if self.eval.validation else []
        return tuple(dict.fromkeys(["train", *validation, *self.eval.domains]))

    def identity(self) -> dict[str, Any]:
        """The seed and the settings that decide what is learnt, by dotted key."""
        # `looks` and `preset` act only through the settings that they fill in.
        aside = {"frames", "preset", "precision", "looks", "data", "eval", "resources", "checkpoint", "wandb"}
        aside |= {"traits", "init_from"}  # records identify that policy by its content
        if not self.uses_target:
            aside.add("target")
        identity = {key: value for key, value in flatten(asdict(self)).items() if key.split(".")[0] not in aside}
        if self.uses_overlay:
            identity["data.overlay"] = self.data.overlay
        for name in self.traits.test_options:
            del identity[f"options.{name}"]
        return identity


def bounds(radius: Radius) -> tuple[float, float]:
    return radius if isinstance(radius, tuple) else (radius, radius)


def flatten(nested: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in nested.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value})
    return flat
