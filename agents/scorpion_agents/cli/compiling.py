"""`scorpion compile`."""

from scorpion_agents.cli.output import progress


def compile() -> None:
    """Compile every kernel now, for a container image or a cluster's nodes."""
    from scorpion_agents import compile_kernels

    with progress() as on_progress:
        compile_kernels(on_progress=on_progress)
    print("Every kernel is compiled.")
