"""What a trial's settings cost in memory and disk."""

from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import suite_of

PROCESS_BYTES = 900 * 2**20  # Python, torch, Ray and one renderer


def replay_capacity(settings: Settings) -> int:
    """Frames in the replay ring: one per agent step, and one more at each episode's start."""
    if settings.sac is None:
        return 0
    steps = min(settings.sac.replay_size or settings.agent_steps, settings.agent_steps)
    episode_frames = suite_of(settings.env).episode_frames
    if episode_frames:
        episodes = steps * settings.observation.action_repeat // episode_frames
    else:  # they may be one step long, and pages that are never written cost nothing
        episodes = 0 if settings.sac.replay_size else steps
    return steps + episodes + 2 * settings.num_envs * (settings.observation.frame_stack + 1)


def replay_bytes(settings: Settings) -> int:
    steps = min(replay_capacity(settings), settings.agent_steps)
    return steps * 3 * settings.render_size**2


def _activation_floats(settings: Settings) -> int:
    """Per picture, as kept for the backward pass."""
    side = settings.observation.size
    total = 4 * settings.observation_shape[0] * side**2
    if settings.ppo and settings.ppo.encoder == "impala":
        return total + sum(4 * filters * (side >> stage) ** 2 for stage, filters in enumerate(settings.ppo.stages))
    family = settings.sac or settings.ppo
    assert family
    for filters, kernel, stride in family.convolutions:
        side = (side - kernel) // stride + 1
        total += filters * side**2
    return total


def batch_size(settings: Settings) -> int:
    """Samples in an update's largest batch."""
    if settings.ppo:
        return -(-settings.num_envs * settings.ppo.rollout_steps // settings.ppo.minibatches)
    assert settings.sac
    return settings.sac.batch_size


def pool_pictures(settings: Settings) -> int:
    """The source pictures among which WAPPO seeks each target picture's partner."""
    paired = settings.alignment and settings.alignment.estimator == "silhouettes"
    return min(settings.target.size, 4096) if paired else 0


def memory_bytes(settings: Settings) -> int:
    """A rough upper figure for one trial."""
    observation = settings.observation_shape[0] * settings.render_size**2
    stored = settings.num_envs * settings.ppo.rollout_steps * observation if settings.ppo else replay_bytes(settings)
    target = settings.target.size * observation if settings.sees_target else 0
    stored += settings.stage_steps * 5 * settings.as_scored().render_size ** 2  # frames and masks
    stored += pool_pictures(settings) * 3 * 4 * observation  # floats, and two copies while their silhouettes are found
    processes = 1 + settings.resources.runners
    return processes * PROCESS_BYTES + stored + target + 2 * 4 * batch_size(settings) * _activation_floats(settings)


def disk_bytes(settings: Settings) -> int:
    """A rough figure for a trial's checkpoints and records."""
    plain = suite_of(settings.env).renders_with_opengl and all(
        name.startswith(("plain", "color")) for name in settings.train_domain
    )
    networks = 2**28 if settings.preset == "paper" else 2**23
    return networks + replay_bytes(settings) // (2 if plain else 1)  # such frames compress to less than half
