"""A benchmark toolkit for online coreference in dialogue.

`__init__.pyi` lists the public API. Each name is imported on first use, so that scoring a file
never waits for `datasets` or torch.
"""

from pathlib import Path

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# In a clone, `loaders`, `baselines` and `leaderboard` are symlinks to the folders beside this one.
# Where git makes no symlinks, as on Windows, they are small files instead.
if Path(__file__).with_name("loaders").is_file():
    __path__.append(str(Path(__file__).parents[1]))
