"""Prints what the addon needs to know to embed this interpreter, as one line of JSON."""

import importlib.util
import json
import os
import platform
import sys
import sysconfig


def libraries() -> "list[str]":
    """The paths where libpython may be. Even a statically linked executable often comes with one."""
    setting = sysconfig.get_config_var
    name = "libpython{}.so".format(setting("LDVERSION"))
    # The configured folder is wrong for an installation that was moved after its build.
    folders = [os.path.join(sys.base_prefix, "lib"), setting("LIBDIR") or ""]
    folders.insert(1, os.path.join(folders[0], setting("MULTIARCH") or ""))
    return [os.path.join(folder, name + end) for folder in folders for end in (".1.0", "")]


findings = {
    "executable": sys.executable,
    "version": platform.python_version(),
    "isRecent": sys.version_info >= (3, 9) and platform.python_implementation() == "CPython",
    "hasCtypes": importlib.util.find_spec("_ctypes") is not None,
    "libraries": libraries(),
}
print("\n" + json.dumps(findings))
