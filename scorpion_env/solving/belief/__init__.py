"""The public functions that are built on the belief search.

They find the best *honest* play, which is play that never sees a hidden card. The package docstring of
`scorpion_env.core.search.belief` explains the search itself.
"""
