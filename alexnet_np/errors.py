"""The errors that mean "this input cannot be used". Any other is a bug, or the system's."""

from stimuli import StimulusError
from weights import WeightsError

from .kernels.errors import InputError

#: For ``except alexnet_np.ERRORS``. There are three, as their packages import nothing of ours.
ERRORS = InputError, WeightsError, StimulusError
