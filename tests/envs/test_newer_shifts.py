"""The Distracting Control Suite, DMC-GB2, and the suites that other MuJoCo models make up."""

import zipfile

import gymnasium
import numpy as np
import pytest
from dm_control import manipulation
from PIL import Image
from scipy import stats
from scipy.spatial.transform import Rotation

from shiftlab.agents.rollouts import Collector
from shiftlab.envs.domains import background_files, describe_domain, open_domains
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.errors import InputError
from shiftlab.media import davis, fetching
from shiftlab.media.official import DATA_SETS
from shiftlab.seeding import evaluation_episode_seeds
from shiftlab.shifts.camera_walk import spherical
from shiftlab.shifts.gb2 import Gb2
from shiftlab.shifts.view import View
from support.media import write_clip
from support.training import settings_of

ONLY = np.zeros(1, int)
DISTRACTING = ["distracting:0.2", "distracting_static:0.2", "distracting_camera:0.2", "distracting_color:0.2"]
OF_ANY_MODEL = ["color:0.3", "synthetic_hard", "camera_roll:0.5", "camera_aim:1", "lighting:1"]


@pytest.fixture
def clips(data_folder, tmp_path):
    """Stand-ins for the official videos, and DAVIS's archive with ten clips whose frames get ever brighter."""
    frames = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)
    for name in ("video_easy", "video_hard"):
        (data_folder / name).mkdir()
        write_clip(data_folder / name / "video0.mp4", frames)
    with zipfile.ZipFile(tmp_path / davis.ARCHIVE, "w") as archive:
        archive.writestr(f"DAVIS/{davis.TRAINING_LIST}", "\n".join("abcdefghij"))
        for clip, number in np.ndindex(11, 4):
            with archive.open(f"DAVIS/JPEGImages/480p/{'abcdefghijk'[clip]}/{number:05d}.jpg", "w") as file:
                Image.new("L", (8, 8), 60 * number).save(file, "JPEG")
    fetching.obtain(["davis"], str(tmp_path), lambda *_: None)
    return data_folder


@pytest.mark.parametrize(
    "env, domains",
    [
        ("dmc/finger-spin", [*DISTRACTING, "color:0.3", *(f"gb2:{name}" for name in Gb2.choices)]),
        ("manipulation/reach_site", OF_ANY_MODEL),
        ("gym/Hopper-v5", OF_ANY_MODEL),
    ],
)
def test_a_domain_changes_only_pixels_resumes_exactly_and_leaves_no_trace(env, domains, clips):
    with PixelEnvs(settings_of(env=env)) as envs:

        def play(domain):
            envs.use(domain)
            collector = Collector(envs, range(1), 0)
            collector.collect(collector.act_randomly, 0, 2)
            saved = collector.state()
            segment, state = (
                collector.collect(collector.act_randomly, 2, 1),
                envs.engine.lanes[0].renderer.data.qpos.copy(),
            )
            collector.restore(saved)
            assert np.array_equal(collector.collect(collector.act_randomly, 2, 1).observations, segment.observations)
            return segment.observations, segment.rewards.tolist(), state.tolist()

        seen, *physics = play("train")
        for domain in domains:
            shifted, *shifted_physics = play(domain)
            assert shifted_physics == physics and (shifted != seen).mean() > 0.02, domain
        assert np.array_equal(play("train")[0], seen)


def edited(env, domain, read, episodes=1, steps=1):
    """`read(view)` after each frame's edits, as (episodes, steps, ...), and of the view with none."""
    settings = settings_of(env=env, **{"observation.action_repeat": 2})
    with PixelEnvs(settings) as envs:
        envs.reset(ONLY, ONLY)
        renderer, ((opened,),) = envs.engine.lanes[0].renderer, open_domains(settings, domain)
        found = []
        for seed in evaluation_episode_seeds(0, episodes).tolist():
            edits = [*(start(seed) for start in opened.edits), lambda view: found.append(np.array(read(view)))]
            for _ in range(steps):
                renderer._arrange(edits)
        stock = np.array(read(View(renderer.model, renderer.data, 0)))
    return np.reshape(found, (episodes, steps, *found[0].shape)), stock


def is_uniform(values, low, high):
    return (
        low <= values.min()
        and values.max() <= high
        and stats.kstest(values, "uniform", (low, high - low)).pvalue > 0.01
    )


def test_the_distracting_camera_is_drawn_within_its_bounds_and_keeps_its_aim(clips):
    def pose(view):
        right, up, back = view.rotation.T
        return [*spherical(view.position), np.arctan2(right[2], up[2]), *view.position, *back]

    drawn, (radius, azimuth, polar, _, *stock) = edited("dmc/cartpole-swingup", "distracting_static:0.2", pose, 200, 2)
    assert np.array_equal(drawn[:, 0], drawn[:, 1])
    span = 0.2 * np.pi / 2
    bounds = [(0.9 * radius, 1.3 * radius), (azimuth - span, azimuth + span), (polar - span, np.pi / 2), (-span, span)]
    assert all(is_uniform(values, *ends) for values, ends in zip(drawn[:, 0].T, bounds, strict=False))
    places, backs = drawn[:, 0, 4:7], drawn[:, 0, 7:]
    on_the_stock_axis = np.linalg.lstsq(
        np.cross(backs[:, None], np.eye(3)).mT.reshape(-1, 3), np.cross(backs, places).ravel()
    )
    assert on_the_stock_axis[1] < 1e-9 and on_the_stock_axis[0][[0, 2]] == pytest.approx([stock[0], stock[2]], abs=1e-6)

    (walk,), _ = edited("dmc/cartpole-swingup", "distracting_camera:0.2", pose, steps=300)
    assert all(
        low - 1e-9 <= each.min() < each.max() <= high + 1e-9 for each, (low, high) in zip(walk.T, bounds, strict=False)
    )
    assert np.linalg.norm(np.diff(walk[:, 4:7], axis=0), axis=1).max() == pytest.approx(
        0.4 * 0.2 * radius / 4, rel=0.02
    )


def test_distracting_colours_are_uniform_and_then_walk():
    drawn, stock = edited(
        "dmc/walker-walk", "distracting_color:0.2", lambda view: view.model.material("self").rgba, 200, 2
    )
    assert is_uniform(drawn[:, 0, 1], stock[1] - 0.2, stock[1] + 0.2) and (drawn[..., 3] == 1).all()
    assert np.diff(drawn[..., :3], axis=1).std() == pytest.approx(0.03 * 0.2, rel=0.1)


def test_davis_gives_the_first_clips_there_and_back_and_other_clips_are_labelled(clips):
    assert [clip.name for clip in background_files(settings_of(), "distracting:0.1")] == list("abcd")
    assert len(background_files(settings_of(), "distracting:0.3")) == len(DATA_SETS["davis"].files()) == 10
    levels, _ = edited(
        "dmc/walker-walk", "distracting:0.1", lambda view: np.mean(0 if view.sky is None else view.sky), 1, 7
    )
    assert "".join(str(round(level / 60)) for level in levels[0]) in "012321" * 3
    assert "SUBSET" in describe_domain(settings_of(), "distracting:0.1")
    assert "STAND-IN" in describe_domain(settings_of(data={"davis": str(clips / "video_easy")}), "distracting:0.1")


def test_gb2_visits_each_of_its_hundred_poses_once():
    drawn, stock = edited("dmc/finger-spin", "gb2:rotate_shift_easy", lambda view: view.rotation, 100)
    sideways, up, roll = Rotation.from_matrix(stock.T @ drawn[:, 0]).as_euler("YXZ", degrees=True).T.round(6)
    np.testing.assert_allclose(np.sort(roll), -90 + 1.8 * np.arange(100), atol=1e-5)
    assert (sideways.min(), sideways.max(), up.min(), up.max()) == (-4, 4, -4, 8)
    assert (np.isin(sideways, [-4, 4]) | np.isin(up, [-4, 8])).all() and len({*zip(sideways, up, strict=True)}) == 100
    with pytest.raises(InputError, match="defined only for"):
        open_domains(settings_of(env="dmc/hopper-hop"), "gb2:shift_hard")
    with pytest.raises(InputError, match="same thing twice"):
        settings_of(eval={"domains": "gb2:color_easy+color:0.1"})


def test_colours_take_any_deviation():
    ((domain,),) = open_domains(settings_of(), "color:0.05")
    assert np.std([next(domain.scenes(seed)).body for seed in range(300)], axis=0) == pytest.approx(
        [0.05] * 3, rel=0.12
    )


def test_manipulation_is_dm_controls_with_joint_readings_and_success():
    stock = manipulation.load("reach_site_features", seed=7)
    given = {"env": "manipulation/reach_site", "observation": {"vector": "jaco_arm/joints_pos", "action_repeat": 1}}
    with PixelEnvs(settings_of(**given)) as envs:
        stock.reset()
        envs.reset(ONLY, ONLY + 7)
        for action in np.random.default_rng(0).uniform(-0.5, 0.5, (5, 9)):
            step = stock.step(action)
            assert envs.step(ONLY, action[None])[0][0] == pytest.approx(step.reward)
        np.testing.assert_allclose(envs.vectors[0], step.observation["jaco_arm/joints_pos"].ravel(), atol=1e-5)
        assert envs.engine.episode_info(0) == {"success": 0}
        lane = envs.engine.lanes[0]
        hand = lane.env.physics.bind(lane.env.task.hand.tool_center_point).xpos
        lane.env.physics.named.model.site_pos["target_site"] = hand
        envs.step(ONLY, np.zeros((1, 9)))
        assert envs.engine.episode_info(0) == {"success": 1}


def test_an_env_by_id_is_gymnasiums():
    with gymnasium.make("Hopper-v5") as stock, PixelEnvs(settings_of(env="gym/Hopper-v5")) as envs:
        stock.reset(seed=7)
        envs.reset(ONLY, ONLY + 7)
        action = np.float32([0.3, -0.2, 0.1])
        assert envs.step(ONLY, action[None])[0][0] == pytest.approx(stock.step(action)[1] + stock.step(action)[1])
    settings = settings_of(env="gym/support.registered:Sides-v0")
    with PixelEnvs(settings, "noise:0.01") as envs:
        envs.reset(ONLY, ONLY)
        assert settings.algorithm == "ppo" and np.ptp(envs.observations) > 200
        envs.use("color_hard")
        with pytest.raises(InputError, match="not built on MuJoCo"):
            envs.reset(ONLY, ONLY)
    with pytest.raises(InputError, match="Did you mean: `Hopper`"):
        settings_of(env="gym/Hoper-v5")
