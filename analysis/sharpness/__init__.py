"""An independent check on photographs: how sharp are the patches that drive each unit?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"], {})
