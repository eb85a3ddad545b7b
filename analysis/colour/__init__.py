"""The blur study in colour: do units that grey shapes only suppress respond to coloured ones?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["figures"], {"experiment": ["ColourStudy"], "recovery": ["recoveries"]}
)
