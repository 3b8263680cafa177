"""Objects whose state comes and goes as a dict, such as optimizers and schedulers."""

import gc
import sys
from collections.abc import Callable
from functools import partial
from typing import Any


def has_state(value: Any) -> bool:
    return all(hasattr(type(value), name) for name in ("state_dict", "load_state_dict"))


def _references(entries: dict[Any, Any], key: object) -> int:
    return sys.getrefcount(entries[key])


def _optimizer_of(state: Any) -> Any:
    """The one whose state_dict() it is, which shares its dict for each parameter. Else None."""
    optimizer = getattr(sys.modules.get("torch.optim"), "Optimizer", None)
    if not (optimizer and type(state) is dict and state.keys() >= {"state", "param_groups"}):
        return None
    entries = state["state"]
    if type(entries) is not dict or not entries:
        return None
    key = next(iter(entries))
    if _references(entries, key) <= _references({0: {}}, 0):  # a saved one, which spares the search
        return None
    for candidate in gc.get_objects():
        if optimizer in type(candidate).__mro__:
            own = vars(candidate).get("state", {})
            if any(entry is entries[key] for entry in own.values()):
                return candidate
    return None


def _restore_options(groups: list[Any], saved: list[Any]) -> None:
    for group, options in zip(groups, saved, strict=True):
        group.update((name, value) for name, value in options.items() if name != "params")


def options_step(state: Any) -> Callable[[], object] | None:
    """An optimizer's state_dict() has its own tensors, but copies of `lr` and the like.

    So a copy into it would restore half of the optimizer. This gives the step for the other half.
    """
    optimizer = _optimizer_of(state)
    if optimizer is None or len(optimizer.param_groups) != len(state["param_groups"]):
        return None
    return partial(_restore_options, optimizer.param_groups, state["param_groups"])
