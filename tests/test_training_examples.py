"""Each training example in the manual wins the share of deals that its section states."""

import re

import pytest
import torch

from scorpion_agents import evaluate
from tests.test_docs import PAGES

EXAMPLES = [
    pytest.param(page, section, id=f"{page}: {section.splitlines()[0]}")
    for page, text in PAGES.items()
    for section in re.split(r"^##+ ", text, flags=re.MULTILINE)
    if re.search(r"```python[^`]*\.learn\(", section)
]


def stated(section):
    (figure,) = re.findall(r"at\sleast\s(\d+)%", section)
    return int(figure)


def test_every_training_example_states_more_than_blind_play_wins():
    assert len(EXAMPLES) >= 3
    assert min(stated(example.values[1]) for example in EXAMPLES) > 33  # The agent deal-last wins 32%.


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*step limit")
@pytest.mark.parametrize(("page", "section"), EXAMPLES)
def test_it_wins_what_it_states(page, section, capsys, record_property):
    torch.set_num_threads(1)
    (code,), names = re.findall(r"```python\n(.*?)```", section, re.DOTALL), {"__name__": "example"}
    exec(code, names)
    shares = [float(re.search(r"([\d.]+)% of the winnable ones", capsys.readouterr().out)[1])]
    if page == "README.md":
        assert len(code.splitlines()) <= 10
        shares.append(100 * evaluate(names["model"], suite="validation-winnable", first=2000).win_rate)
    record_property("shares", shares)
    assert min(shares) >= stated(section)
