"""Requirements, the evidence for them, and the gate. The public names are listed in docs/sdk.md."""

from ponens.errors import PonensError

__all__ = ["PonensError", "__version__"]

__version__ = "0.1.0"
