"""Agents that plan by sampling the hidden cards.

    agent     module       method
    rollout   rollout      rollout policy improvement
    pomcp     pomcp        partially observable Monte Carlo planning (POMCP)
    planner   pimc         perfect-information Monte Carlo (PIMC)
    champion  champion_v3  sample average approximation with playouts, in successive halving

A *layout* is a determinization: one assignment of the cards that a view hides. A move *keeps* a layout if the
layout is still winnable after the move. A *line* is a sequence of moves that ends with the next reveal.

Each module defines the settings of its agent. Changing a default or a constant changes the agent's moves, and
so requires a new version of the agent.
"""
