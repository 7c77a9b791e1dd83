"""Tables and logs in, models and speed limits out."""

import lazy_loader

# The names in `__init__.pyi` load when first used, so the command line reads `defaults` without NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
