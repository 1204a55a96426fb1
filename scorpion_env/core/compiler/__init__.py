"""Compile kernels with Numba, and cache them on disk.

| module | job |
|---|---|
| `jit` | The decorators, which choose between the fast pipeline and Numba's default one. |
| `whitelist` | Decides which kernels the fast pipeline may compile. |
| `pipeline`, `linking`, `shortcuts` | The fast pipeline. |
| `cache`, `digest` | The cache of machine code, and its keys. |
| `intrinsics`, `escapes` | Low-level operations for kernels, and a check on the use of `local`. |
| `notices` | Messages to the user. |
"""
