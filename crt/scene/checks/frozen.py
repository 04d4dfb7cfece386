"""The base of crt's immutable objects."""

from typing import Any, Self

import numpy as np


class Frozen:
    """Refuses assignment. Its repr lists the attributes that `_shown` names."""

    _shown: tuple[str, ...] = ()

    def _set(self, **attributes: object) -> None:
        self.__dict__.update(attributes)

    def _replace(self, **attributes: object) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, **attributes)
        return twin

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: make a new one to change {name}")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        parts = (f"{name}={_brief(getattr(self, name))}" for name in self._shown)
        return f"{type(self).__name__}({', '.join(parts)})"


class FrozenArrays(Frozen):
    """A `Frozen` whose arrays stay read-only, which NumPy forgets in a pickle or a deep copy."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        freeze(tuple(state.values()))
        self._set(**state)


def freeze(value: Any) -> Any:
    """The value, with every array in it or in its tuples made read-only."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple):
        for part in value:
            freeze(part)
    return value


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return str(value.tolist()) if value.size <= 4 else f"<array {value.shape}>"
    if not isinstance(value, tuple):
        return repr(value)
    text = repr(value[:5])
    return text if len(value) < 5 and len(text) < 300 else f"<{len(value)} items>"
