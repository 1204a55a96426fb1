"""The command `compile`."""

from scorpion_agents.cli.output import progress


def compile() -> None:
    """Compile and cache all Numba kernels.

    Kernels are otherwise compiled on first use. Run this when you build a container image, or before you
    start jobs on a cluster.
    """
    from scorpion_agents import compile_kernels

    with progress() as on_progress:
        compile_kernels(on_progress=on_progress)
    print("Every kernel is compiled.")
