"""What a GPU would meet, tested on the CPU with stand-ins."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.policies.graph.network import CardGraphNetwork
from scorpion_agents.training.ppo import model
from tests.support import GRAPH


class OffTheHost(torch.Tensor):
    """NumPy cannot read it, as on a GPU."""

    def numpy(self, *_, **__):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")


class WithoutFloat64(TorchDispatchMode):
    """As on MPS."""

    calls = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result, self.calls = function(*args, **(kwargs or {})), self.calls + 1
        assert torch.float64 not in [getattr(leaf, "dtype", None) for leaf in tree_leaves([args, result])]
        return result


@pytest.mark.parametrize("config", ["", GRAPH, "network = 'mlp'"])
def test_training_needs_no_float64(train, monkeypatch, config):
    monkeypatch.setattr(CardGraphNetwork, "_is_compiled", lambda *_: False)
    monkeypatch.setattr(model, "CompiledPPO", model.MaskablePPO)
    with WithoutFloat64() as mode:
        assert train("run", config=config, steps=256).code == 0
    assert mode.calls > 100


def on_a_gpu(actions):
    return torch.tensor(actions).as_subclass(OffTheHost)


def with_grad(actions):
    return torch.tensor(actions, dtype=torch.float32, requires_grad=True)


def each_on_a_gpu(actions):
    return list(on_a_gpu(actions)) if np.ndim(actions) else on_a_gpu([actions])


@pytest.mark.parametrize("guard", [lambda policy: policy, avoid_repeats], ids=["plain", "guarded"])
@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("tensor", [on_a_gpu, with_grad, each_on_a_gpu])
def test_a_policy_may_answer_with_any_tensor(tensor, batched, guard):
    def moves(convert):
        policy = guard(lambda _, mask: convert(364 - mask[..., ::-1].argmax(-1)))
        results = evaluate(policy, deals=range(8), batched=batched)
        assert results.summary()["faults"] == {}
        return [results.replay(deal).actions for deal in range(8)]

    assert moves(tensor) == moves(np.asarray)


def test_a_fraction_is_no_action_though_it_requires_grad():
    with pytest.warns(UserWarning, match="illegal"):
        results = evaluate(lambda *_: with_grad(363.9), deals=[5])
    assert not results.replay(5).actions
