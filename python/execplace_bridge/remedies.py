"""What to do about an exception that comes from the installation, and not from the program."""

from __future__ import annotations

import os
import re
import sys

_LOADER_ERROR = re.compile(r"([^\s/]+\.so[.\d]*): (?:cannot open shared object file|version \S+ not found)")


def remedy_for(error: BaseException) -> str | None:
    if isinstance(error, ModuleNotFoundError) and error.name:
        package = error.name.partition(".")[0]
        return f"Install the package that has {package} with {sys.executable} -m pip, or open another environment"

    # conda's python executable has this folder on its search path, and Node.js does not. Nor can a library that Node.js
    # has loaded, such as libstdc++, be replaced afterwards.
    folder = os.path.join(sys.base_prefix, "lib")
    missing = _LOADER_ERROR.search(str(error)) if isinstance(error, (ImportError, OSError)) else None
    if missing and os.path.exists(os.path.join(folder, missing[1])):
        return f"Start Node.js with LD_LIBRARY_PATH={folder}, so that it uses this environment's {missing[1]}"
    return None
