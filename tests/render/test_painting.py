import io

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence

from scorpion_env import DEAL, Replay, Rules, render
from scorpion_env.render.image import Geometry, Placed, paint


@pytest.mark.parametrize("corner", [(0, 0), (17, 150), (600, 300), (300, 700), (700, 800)])
def test_a_sprite_is_blended_and_cut_off_as_pillow_does_it(corner):
    rgba = np.random.default_rng(0).integers(256, size=(112, 80, 4), dtype=np.uint8)
    sprite = np.array([rgba[..., :3].reshape(112, -1), rgba[..., 3].repeat(3, axis=1)])
    corners = [corner, (corner[0] + 5, corner[1] + 9)]
    expected, image = Image.fromarray(paint([], Geometry())), Image.fromarray(rgba)
    for place in corners:
        expected.paste(image, place, image)
    assert np.array_equal(paint([Placed(sprite, *place) for place in corners], Geometry()), expected)


@pytest.mark.parametrize("rules", [Rules(), Rules(0, ranks=4, columns=3)], ids=str)
@pytest.mark.parametrize(("actions", "durations"), [([], [3000]), ([DEAL], [1200, 60, 60, 3000])])
def test_a_gif_loops_and_ends_on_the_picture_that_the_env_draws(rules, actions, durations):
    gif = Image.open(io.BytesIO(render.to_gif(Replay(deal=0, rules=rules, actions=actions))))
    palette = gif.copy()
    assert gif.info["loop"] == 0
    assert [frame.info["duration"] for frame in ImageSequence.Iterator(gif)] == durations
    env = gym.make("Scorpion-v0", rules=rules, render_mode="rgb_array")
    env.reset(seed=0)
    for action in actions:
        env.step(action)
    palette.putpalette(palette.getpalette()[: 3 * 63])  # The last entry stands for a transparent pixel.
    expected = Image.fromarray(env.render()).quantize(palette=palette, dither=Image.Dither.NONE)
    assert np.array_equal(gif.convert("RGB"), expected.convert("RGB"))
