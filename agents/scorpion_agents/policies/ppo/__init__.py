"""The networks of the agents `ppo` and `ppo-mlp`.

`legal_move_policy` and `move_network` define torch policies for Stable-Baselines3's MaskablePPO.
`move_inference` and `mlp_inference` play trained weights with NumPy, so they do not need torch.
"""
