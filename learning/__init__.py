"""Tables and logs in, models and speed limits out."""

import lazy_loader

from brakelab.common.errors import InputError as InputError

# The names in `__init__.pyi` load when first used, so that the command line starts without NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
