"""A benchmark toolkit for online coreference in dialogue.

`__init__.pyi` lists the public API. Each name is imported on first use, so that scoring a file
never waits for `datasets` or torch.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
