"""Numba's cache of compiled kernels, keyed on every source file of this folder.

Numba looks at a kernel's file alone, although helpers from other files are compiled into it.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache

_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_KEY = hashlib.sha256(b"\0".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]


class _KeyedFiles(CompileResultCacheImpl):
    # In the names, not in the index: Numba writes the index first, which would then vouch for old code.
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{_KEY}-{super().get_filename_base(fullname, abiflags)}"


class KernelCache(FunctionCache):
    """The compiled forms of one kernel. A file that cannot be read or written costs only a compilation."""

    _impl_class = _KeyedFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        for file in Path(self.cache_path).glob("*.nb[ic]"):  # Numba gives each source folder a cache folder
            if not file.name.startswith(_KEY):
                with suppress(OSError):
                    file.unlink()
        with suppress(OSError):
            super().save_overload(sig, data)
