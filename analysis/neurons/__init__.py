"""A model beside a lab's recorded neurons."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["figures"], {"job": ["NeuronStudy", "compare"], "twins": ["twin"]}
)
