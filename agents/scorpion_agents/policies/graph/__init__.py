"""The network of the agent `ppo-graph`: a relational graph network over the cards.

`network` and `torch_ops` define it in torch for training, and `inference` plays it with NumPy. Both use the
batches of `batch`, the message-passing kernels of `messages` and the layer sizes of `shapes`.
"""
