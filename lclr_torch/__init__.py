"""Learning over constrained latent representations (LCLR) in PyTorch.

The names in `__init__.pyi` are the public API. They load on first use, so `lclr --help` need not
wait for torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
