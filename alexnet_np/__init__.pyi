from .errors import ERRORS as ERRORS
from .kernels.errors import InputError as InputError
from .kernels.threads import set_threads as set_threads
from .network import Network as Network
from .network import load as load
from .preprocessing import preprocess as preprocess

__version__: str
