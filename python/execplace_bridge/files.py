"""Imports files by their paths. As for a script, the modules beside a file can be imported by name.

A process has one module of each name, and the first folder on sys.path that has the name keeps it. Another folder's
module of that name is imported within a package that stands for the folder, and that folder's `import` statements get
it from there.
"""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import sys
import zlib
from types import ModuleType
from typing import Any

# The folders of the files that have been loaded, each with the names of its modules that another folder has taken.
_shadowed: dict[str, set[str]] = {}
_next_import = builtins.__import__


def load(path: str) -> ModuleType:
    """Imports a file once."""
    folder, file = os.path.split(path)
    name = os.path.splitext(file)[0]
    for key in (name, f"{_package_name(folder)}.{name}"):
        if getattr(sys.modules.get(key), "__file__", None) == path:
            return sys.modules[key]
    if not os.path.isfile(path):
        raise FileNotFoundError(f"there is no file {path}")

    _add_folder(folder)
    # The module must not take the name of another one, whether or not that one is imported yet.
    if "." in name or name in sys.modules or _location_of(name) not in (None, path):
        name = f"{_package_for(folder)}.{name}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")

    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _add_folder(folder: str) -> None:
    global _next_import
    if folder not in sys.path:
        sys.path.append(folder)
    names = {entry.partition(".")[0] for entry in os.listdir(folder)} - {"__pycache__"}
    taken = {name for name in names if name.isidentifier() and _is_shadowed(name, folder)}
    if taken and not any(_shadowed.values()):
        _next_import, builtins.__import__ = builtins.__import__, _import
    _shadowed[folder] = _shadowed.get(folder, set()) | taken


def _is_shadowed(name: str, folder: str) -> bool:
    """Installed packages keep their names, so that torch.py can import torch. So does a package that has the folder."""
    location = _location_of(name)
    return (
        location is not None
        and os.path.dirname(location) in {os.getcwd(), *_shadowed} - {folder}
        and not f"{folder}/".startswith(f"{location}/")
        and importlib.machinery.PathFinder.find_spec(name, [folder]) is not None
    )


def _location_of(name: str) -> str | None:
    """The file or the package's folder that `import name` gives."""
    spec = (
        getattr(sys.modules[name], "__spec__", None)
        if name in sys.modules
        else importlib.util.find_spec(name)
    )
    return next(iter(spec.submodule_search_locations or ()), spec.origin) if spec else None


def _package_name(folder: str) -> str:
    """Pickles contain it, so it is the same in each run."""
    return f"_folder_{zlib.crc32(os.fsencode(folder)):08x}"


def _package_for(folder: str) -> str:
    name = _package_name(folder)
    if name not in sys.modules:
        spec = importlib.machinery.ModuleSpec(name, None)
        spec.submodule_search_locations = [folder]
        sys.modules[name] = importlib.util.module_from_spec(spec)
    return name


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    """Stands in for `__import__` once two folders have a name in common."""
    top = name.partition(".")[0]
    for folder, names in list(_shadowed.items()):
        if top in names and level == 0 and _belongs_to(folder, globals or {}):
            package = _package_for(folder)
            module = _next_import(f"{package}.{name}", globals, locals, fromlist)
            return module if fromlist else sys.modules[f"{package}.{top}"]
    return _next_import(name, globals, locals, fromlist, level)


def _belongs_to(folder: str, namespace: dict[str, Any]) -> bool:
    """Whether the module was found from this folder. One in a virtual environment within the folder was not."""
    packages = getattr(namespace.get("__spec__"), "parent", "").removeprefix(_package_name(folder))
    home = os.path.join(folder, *filter(None, packages.split(".")))
    return bool(os.path.dirname(namespace.get("__file__") or "") == home)
