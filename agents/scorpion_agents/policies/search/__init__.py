"""The agents that plan by sampling the hidden cards.

    agent        module        method
    rollout      rollout       rollout policy improvement
    pomcp        pomcp         partially observable Monte Carlo planning (POMCP)
    planner      pimc          perfect-information Monte Carlo (PIMC)
    champion-v3  champion_v3   the best policy for a sample, and playouts, in successive halving

A *layout* is a determinization: one way to fill in the cards that a view hides. A move *keeps* a layout
if that layout can still be won after it. A *line* is a sequence of moves that ends at the next reveal.

Each module has its version's settings. Users may set their fields, and their class variables are fixed.
A change to either, to a keyword's default or to a constant here makes a new version of the agent.
"""
