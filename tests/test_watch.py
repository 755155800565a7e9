"""Replays, films, the lesson's first picture and the playgrounds."""

import html
import io
import json
import re
import shutil

import imageio.v3 as iio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import intercept
from intercept.classroom import first_picture, sliders, watch_film
from intercept.classroom.watch_stick import ENDINGS
from intercept.fielder.flight import fly
from intercept.fielder.training import class_fielder, held_out_starts

RUN = "data/runs/fast/links-2f/seed-0"
WINDY = intercept.Condition(speed=(2, 4), observation_noise=0.1, kick=0.05, delay=2)


@pytest.fixture(scope="module")
def policy():
    return intercept.load_policy(RUN)


@pytest.fixture(scope="module")
def episodes(policy):
    return intercept.evaluate(policy, WINDY, 400, throws=3)


@pytest.fixture(scope="module")
def miss(policy, episodes):
    return intercept.watch(policy, WINDY, episodes.closest.idxmax(), throws=3)


def stand_still(observations):
    return np.ones((len(observations), 7), int)


def player_data(replay):
    return json.loads(html.unescape(re.search(r'data-replay="(.*?)"', replay._repr_html_())[1]))


@settings(max_examples=25)
@given(number=st.integers(0, 399))
def test_a_replay_is_the_episode_that_evaluate_counted(policy, episodes, number):
    row, replay = episodes.iloc[number], intercept.watch(policy, WINDY, number, throws=3)
    assert replay.hit == row.hit
    assert replay.history.gap.min() == pytest.approx(row.closest, abs=1e-6)
    assert f"{ENDINGS[row.outcome]} after {row.steps / 100:.2f} s" in repr(replay)


def test_every_option_of_evaluate_reaches_the_replay(policy):
    @intercept.feature
    def doubled(state):
        return 2 * state.links

    def agent(observations):
        frames = observations.reshape(len(observations), 3, -1)[:, 1:].copy()
        frames[..., :30] /= 2
        return policy.logits(frames.reshape(len(observations), -1))

    options = {"observation": doubled, "frames": 3, "task": {"stick_length": 0.4}, "greedy": True}
    counted = intercept.evaluate(agent, WINDY, 8, **options)
    assert 0 < counted.hit.sum() < 8
    gaps = [intercept.watch(agent, WINDY, i, **options).history.gap.min() for i in range(8)]
    assert gaps == pytest.approx(counted.closest.tolist(), abs=1e-6)


def test_the_reasons_given_are_true():
    def centimetres(pattern, replay):
        return int(re.search(pattern + r" (\d+) cm", replay.sentence)[1])

    # The same throw without kicks shows where the duck would have been.
    kicked, plain = (intercept.watch(stand_still, {"kick": kick}, 1) for kick in (0.05, 0))
    drift = kicked.history.position[kicked.moment] - plain.history.position[kicked.moment]
    assert centimetres("moved the duck", kicked) == round(100 * np.linalg.norm(drift)) > 0
    assert not re.search("Kicks|seen", plain.sentence)

    # The mean length of a normal vector in three dimensions is sqrt(8 / π) deviations.
    noisy = [intercept.watch(stand_still, {"observation_noise": 0.2}, i) for i in range(8)]
    errors = [centimetres("seen the duck", replay) for replay in noisy]
    assert np.mean(errors) == pytest.approx(20 * np.sqrt(8 / np.pi), rel=0.1)

    def spin(observations):
        return stand_still(observations) + np.eye(7, dtype=int)[0]

    replays = [intercept.watch(spin, episode=i) for i in range(12)]
    stuck = [r.history.joint_angles[r.moment, 0] > np.radians(169.4) and not r.hit for r in replays]
    assert ["at its limit" in replay.sentence for replay in replays] == stuck
    assert 0 < sum(stuck) < len(stuck)


def test_the_side_on_which_the_duck_passed_is_true(policy, episodes):
    sides = set()
    for number in episodes.query("not hit").episode[:40]:
        replay = intercept.watch(policy, WINDY, number, throws=3)
        links, duck = replay.history.links[replay.moment], replay.history.position[replay.moment]
        stick = np.linspace(links[7], links[9], 2001)
        nearest = np.linalg.norm(stick - duck, axis=1).argmin()
        offset, thrower = duck - stick[nearest], replay.history.position[0] * (1, 1, 0) / 2
        ways = {"above": offset[2], "below": -offset[2], "short": offset @ thrower}
        ways |= {"past": -ways["short"], "to one side": abs(np.cross(offset, thrower)[2])}
        sides.add(side := "beyond" if nearest == 2000 else max(ways, key=ways.get))
        assert f"cm {side}" in replay.sentence
    assert len(sides) >= 5


def test_the_player_draws_the_duck_where_the_still_picture_has_it(miss):
    data = player_data(miss)
    still = np.array(Image.open(io.BytesIO(miss.figure._repr_png_())).convert("RGB"), int)
    ducks = [track for track in data["tracks"] if track["colour"] == "#E69F00"]
    assert len(ducks) == 2  # from above and from the side
    for duck in ducks:
        x, y = np.round(np.multiply(duck["points"][data["moment"]], len(still) / data["size"][1]))
        around = still[int(y) - 5 : int(y) + 6, int(x) - 5 : int(x) + 6]
        assert (np.abs(around - (0xE6, 0x9F, 0)).max(axis=-1) < 40).mean() > 0.4


def test_a_saved_page_is_small_and_needs_no_network(miss, tmp_path):
    miss.save(tmp_path / "new folder" / "é.HTML")
    page = (tmp_path / "new folder" / "é.HTML").read_text("utf-8")
    assert len(page) < 100_000
    assert not re.search(r"https?:|src=\"(?!data:)", page)


def test_the_camera_keeps_the_arm_large_and_knows_where_things_are(miss):
    picture = miss.camera.picture(0).astype(int)
    points = np.array([miss.history.position[0], miss.history.links[0, 8], (0, 0, 0), (0, 0, 1.3)])
    duck, stick, foot, top = miss.camera.pixels(points).round().astype(int)
    red, green, blue = picture[duck[1], duck[0]]
    assert min(red, green) > 2 * blue + 40  # yellow
    red, green, blue = picture[stick[1], stick[0]]
    assert red > 3 * max(green, blue)
    assert foot[1] - top[1] > len(picture) / 2  # the arm, were it upright


@pytest.mark.parametrize(("agent", "suffix"), [(RUN, ".gif"), ("standing still", ".mp4")])
def test_a_film_shows_every_step(agent, suffix, tmp_path):
    replay = intercept.watch(agent)
    replay.save(tmp_path / f"film{suffix}")
    frames = iio.imread(tmp_path / f"film{suffix}")[:, watch_film.CAPTION_HEIGHT :, :, 0]
    moved = (np.abs(np.diff(frames.astype(np.int16), axis=0)) > 60).sum(axis=(1, 2)) > 20
    assert moved.sum() == len(replay.times) - 1


@pytest.mark.parametrize(("trials", "catches"), [(50, False), (5000, True)])
def test_a_fielder_s_replay_ends_where_its_compiled_test_does(trials, catches):
    fielder = class_fielder("B", trials=trials)
    played = fielder.play(held_out_starts()[:6])
    replays = [intercept.watch(fielder, episode=number) for number in range(6)]
    assert [replay.hit for replay in replays] == played.caught.tolist() == [catches] * 6
    ends = [replay.positions[-1] for replay in replays]
    assert ends == pytest.approx(played.final_position.tolist(), abs=1e-6)


def test_a_fielder_s_sentence_is_true():
    # The paper's 60° ball lands at 57.6 m.
    assert "7.6 m behind the fielder's start. The fielder stayed put" in repr(
        intercept.watch("standing still", angle=60, position=50)
    )
    wrong_way = intercept.watch(lambda observation, env: 1.0, cues="B", angle=60, position=60)
    run = fly(60).time ** 2 / 2
    assert re.match(r"Missed.* 2\.4 m in front of .* away from", wrong_way.sentence)
    assert f"landed {2.4 + run:.1f} m in front of it" in wrong_way.sentence


@pytest.mark.parametrize(
    ("agent", "options", "cause"),
    [
        (RUN, {"episode": -1}, "episode"),
        (RUN, {"episode": 1.5}, "whole number"),
        (RUN, {"episode": 10**9}, "less than"),
        (RUN, {"angle": 60}, "angle is an option for a fielder"),
        ("A", {"condition": WINDY}, "condition is an option for the arm"),
        ("A", {"greedy": True}, "greedy is an option for the arm"),
        ("A", {"cues": "B"}, "its own cues"),
        ("standing still", {"angle": 100}, "angle"),
        ("optical acceleration cancellation", {"cues": "C"}, "its own cues"),
        (lambda observations: 0.0, {"cues": "A"}, "observation, env"),
        (lambda observation, env: None, {"cues": "A"}, "acceleration"),
        (3, {}, "not int"),
    ],
)
def test_bad_input_is_refused_by_name(agent, options, cause):
    with pytest.raises(intercept.InputError, match=cause):
        intercept.watch(agent, **options)


def test_a_file_that_cannot_be_written_is_refused_by_name(miss, tmp_path):
    (tmp_path / "taken").touch()
    for name, cause in ("x.avi", r"\.mp4"), ("taken/x.html", "taken"):
        with pytest.raises(intercept.InputError, match=cause):
            miss.save(tmp_path / name)


def test_only_optical_acceleration_tells_the_two_balls_apart_by_its_sign():
    field, *panels = first_picture.short_and_long().axes
    short, long = (line.get_xdata()[0] for line in field.lines if line.get_marker() == "X")
    assert short + 2 < first_picture.STILL_AT < long - 2  # both are out of reach
    telling = [
        panel.get_title().split()[0]
        for panel in panels
        if (panel.lines[0].get_ydata() < 0).all() and (panel.lines[1].get_ydata() > 0).all()
    ]
    assert telling == ["d2_tan"]
    flight = fly(first_picture.BALLS["long"][0])
    tangent = flight.samples[:, 1] / (first_picture.STILL_AT - flight.samples[:, 0])
    drawn = panels[-1].lines[1].get_ydata()[1:]
    assert drawn == pytest.approx(np.diff(tangent, 2)[: len(drawn)] / 0.1**2, abs=2e-3)


@pytest.mark.parametrize(
    ("show", "agent"), [(sliders.duck_sliders, "both-1f"), (sliders.ball_sliders, "C")]
)
def test_a_playground_throws_again_and_finds_the_next_miss(show, agent, monkeypatch):
    boxes, views = [], []

    class Output:
        update = views.append

    monkeypatch.setattr(sliders, "in_jupyterlab", lambda: True)
    monkeypatch.setattr(sliders, "display", lambda shown, **_: boxes.append(shown) or Output)
    show()
    choice, *_, buttons = boxes[0].children
    again, next_miss = buttons.children
    choice.value = agent
    for _ in range(3):
        again.click()
    for _ in range(2):
        next_miss.click()
    assert [view.replay.hit for view in views[2:]] == [True, True, True, False, False]
    assert len({view.replay.sentence for view in views[2:]}) == 5
    rate = 100 * views[-1].throws.hit.mean()
    assert 90 < rate < 100
    assert f" {rate:.0f}" in repr(views[-1].rates)


def test_the_player_works_in_a_browser(miss):
    browser = shutil.which("chromium") or pytest.skip("needs Chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    replays = miss, intercept.watch("standing still")
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        quiet += ["--disable-quic", "--disable-sync", "--no-first-run"]
        page = driver.chromium.launch(executable_path=browser, args=quiet).new_page()
        page.set_viewport_size({"width": 640, "height": 800})
        page.set_content("".join(replay._repr_html_() for replay in replays))
        first, second = page.locator("intercept-replay").all()
        first.locator("input").fill("3")
        assert first.locator("output").inner_text() == "0.03 s"
        arm = player_data(miss)["tracks"][0]["points"][3]
        assert first.locator("polyline").first.get_attribute("points") == ",".join(map(str, arm))
        first.locator("button").click()
        playwright.expect(first.locator("output")).to_have_text(
            f"{miss.times[-1]:.2f} s", timeout=60_000
        )
        assert second.locator("output").inner_text() == f"{replays[1].times[-1]:.2f} s"
        assert page.evaluate("document.documentElement.scrollWidth") == 640
