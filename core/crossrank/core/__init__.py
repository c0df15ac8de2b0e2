"""What plugins are written against. The public names are listed in ``__init__.pyi``.

Each loads on first use, so that registering a plugin imports no numerical code.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
