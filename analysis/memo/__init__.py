"""AI Memo 2001-034: do view-tuned units generalise over contrast, mirror and figure-ground?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["figures"], {"study": ["MemoExperiment"]}
)
