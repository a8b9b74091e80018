"""The contracts that every method must keep, as checks to run on your own. They need no test framework."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
