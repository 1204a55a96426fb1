"""The code paths of a GPU, tested on the CPU with mocks."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents import train as train_in_python
from scorpion_agents.policies.graph.network import CardGraphNetwork
from scorpion_agents.policies.weights import load_weights
from scorpion_agents.training.ppo import training
from tests.support import GRAPH, SAMPLES, TINY, write


class OffTheHost(torch.Tensor):
    """A tensor that NumPy cannot read, like one on a GPU."""

    def numpy(self, *_, **__):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")


class WithoutFloat64(TorchDispatchMode):
    """Fails on any float64 tensor, as MPS does."""

    calls = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result, self.calls = function(*args, **(kwargs or {})), self.calls + 1
        assert torch.float64 not in [getattr(leaf, "dtype", None) for leaf in tree_leaves([args, result])]
        return result


@pytest.mark.parametrize("config", ["", GRAPH, "network = 'mlp'"])
def test_training_needs_no_float64(train, monkeypatch, config):
    monkeypatch.setattr(CardGraphNetwork, "_is_compiled", lambda *_: False)
    with WithoutFloat64() as mode:
        assert train("run", config=config, steps=256).code == 0
    assert mode.calls > 100


class MockGpu:
    """Replaces `torch.cuda`, with one device and its generator."""

    def __init__(self):
        self.generator = torch.Generator()

    def device_count(self):
        return 1

    def get_rng_state(self, device):
        return self.generator.get_state()

    def set_rng_state(self, state, device):
        self.generator.set_state(state)


@pytest.fixture
def gpu(monkeypatch):
    """Make PPO report a CUDA device between updates, and sample its moves with that device's generator."""
    gpu, build, multinomial = MockGpu(), training.build_model, torch.multinomial

    def build_on_gpu(*arguments):
        model = build(*arguments)
        learn, model.device = model.learn, torch.device("cuda")
        gpu.generator.manual_seed(model.seed)

        def learn_on_cpu(*arguments, **options):
            model.device = torch.device("cpu")
            learn(*arguments, **options)
            model.device = torch.device("cuda")

        model.learn = learn_on_cpu
        return model

    real_module = torch.get_device_module
    monkeypatch.setattr(
        torch, "get_device_module", lambda device=None: real_module(device) if str(device) == "cpu" else gpu
    )
    monkeypatch.setattr(training, "build_model", build_on_gpu)
    monkeypatch.setattr(
        torch.Tensor,
        "multinomial",
        lambda *arguments, **options: multinomial(*arguments, **options, generator=gpu.generator),
    )
    return gpu


def test_a_gpus_generator_is_saved_in_checkpoints_and_restored_for_the_caller(scorpion, gpu):
    write("tiny.toml", TINY + "steps = 512\ndevice = 'cpu'")
    before = gpu.generator.get_state()
    train_in_python("tiny.toml", "unbroken")
    with pytest.raises(KeyboardInterrupt):
        train_in_python(
            "tiny.toml", "run", on_progress=lambda _, done, *__: done or signal.raise_signal(signal.SIGINT)
        )
    train_in_python("tiny.toml", "run")
    resumed, unbroken = (load_weights(Path(run, "latest.safetensors")) for run in ("run", "unbroken"))
    assert resumed.fingerprint() == unbroken.fingerprint()
    assert torch.equal(gpu.generator.get_state(), before)


def test_a_checkpoint_without_a_gpus_generator_resumes_on_a_gpu(scorpion, gpu):
    shutil.copytree(SAMPLES / "run-v2-unfinished", "run")
    assert train_in_python("run/config.toml", "run")[-1]["steps"] == 256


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
