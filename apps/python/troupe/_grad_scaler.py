"""Makes PyTorch's GradScaler treat the rows of tables on shards like an optimiser's parameters.

A scaler multiplies the loss, and later divides the gradients of the optimiser's parameters, or
skips the step if one is not finite. A table's rows are not among those parameters, and PyTorch has
no hook that says whether a backward pass is scaled. So `install` wraps four methods of GradScaler.
They behave as before in any step that uses no such table.
"""

import math
import weakref
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any

import torch

Push = Callable[[], None]
# An Unscale takes a table's held gradients and divides them by the scale that it is given. It
# returns the call that pushes them, or None if they are not finite.
Unscale = Callable[[float], Push | None]


def after_backward(call: Callable[[], None]) -> None:
    """Has `call` made when the running backward pass ends."""
    torch.autograd.Variable._execution_engine.queue_callback(call)


def _running_backward() -> int:
    """Returns a number that tells the backward passes of several threads apart, from PyTorch 2."""
    return int(getattr(torch._C, "_current_graph_task_id", int)())


class ScaledGradients:
    """The tables that wait for one scaler's next step."""

    def __init__(self) -> None:
        # `backward` is the number of the scaler's backward pass, while one is running.
        self.backward: int | None = None
        self.device: Any = None
        self.held: dict[object, Unscale] = {}
        # `pushes` lists, for each optimiser, the pushes to make if it takes its step.
        self.pushes: dict[Any, list[Push]] = {}

    def hold(self, table: object, unscale: Unscale) -> None:
        self.held[table] = unscale

    def watch(self, scaled: Any) -> Any:
        """Arranges to note the backward pass of `scaled`, which is a loss or several losses."""
        if isinstance(scaled, Iterator):
            return map(self.watch, scaled)
        if not isinstance(scaled, torch.Tensor):
            for each in scaled:
                self.watch(each)
        elif scaled.requires_grad:
            scaled.register_hook(self._begin_backward)
        return scaled

    def take(self, scale: float) -> list[Push | None]:
        held, self.held = self.held, {}
        return [unscale(scale) for unscale in held.values()]

    def end_backward(self) -> None:
        self.backward = None

    def _begin_backward(self, gradient: torch.Tensor) -> None:
        self.backward, self.device = _running_backward(), gradient.device
        after_backward(self.end_backward)


_scalers: "weakref.WeakKeyDictionary[Any, ScaledGradients]" = weakref.WeakKeyDictionary()


def of_this_backward() -> ScaledGradients | None:
    """Returns what waits for the scaler of the running backward pass, or None if there is none."""
    backward = _running_backward()
    return next((each for each in list(_scalers.values()) if each.backward == backward), None)


def _waiting_for(scaler: Any) -> ScaledGradients:
    return _scalers.setdefault(scaler, ScaledGradients())


def _push_unless_skipped(scaler: Any, optimizer: Any) -> None:
    pushes = _waiting_for(scaler).pushes.pop(optimizer, [])
    if pushes and not any(scaler._found_inf_per_device(optimizer).values()):
        for push in pushes:
            push()


def _scale(original: Any, scaler: Any, *args: Any, **kwargs: Any) -> Any:
    scaled = original(scaler, *args, **kwargs)
    return _waiting_for(scaler).watch(scaled) if scaler.is_enabled() else scaled


def _unscale(original: Any, scaler: Any, optimizer: Any) -> Any:
    waiting = _waiting_for(scaler)
    if not waiting.held:
        return original(scaler, optimizer)
    pushes = waiting.take(scaler.get_scale())
    # The scaler sees the tables as one more parameter, whose gradient overflows if theirs do. It
    # then skips the optimiser's step and lowers the scale, as for any other parameter.
    stand_in = torch.zeros(1, device=waiting.device)
    stand_in.grad = torch.full_like(stand_in, math.inf if None in pushes else 0)
    optimizer.param_groups.append({"params": [stand_in]})
    try:
        original(scaler, optimizer)
    finally:
        optimizer.param_groups.pop()
    waiting.pushes[optimizer] = [push for push in pushes if push]


def _step(original: Any, scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    if _waiting_for(scaler).held:
        # The scaler would not call `unscale_` for a fused optimiser, which divides by itself.
        scaler.unscale_(optimizer)
    result = original(scaler, optimizer, *args, **kwargs)
    _push_unless_skipped(scaler, optimizer)
    return result


def _update(original: Any, scaler: Any, *args: Any, **kwargs: Any) -> Any:
    waiting = _waiting_for(scaler)
    # These pushes are left if the program called `unscale_`, and then the optimiser's own `step`.
    for optimizer in list(waiting.pushes):
        _push_unless_skipped(scaler, optimizer)
    # Gradients that no step has taken are dropped, because their scale is about to change.
    waiting.take(1)
    waiting.end_backward()  # A backward pass that raised has not done so.
    return original(scaler, *args, **kwargs)


def _wrapped(original: Any, wrapper: Callable[..., Any]) -> Any:
    call = partial(wrapper, original)
    return wraps(original)(lambda *args, **kwargs: call(*args, **kwargs))


def install() -> None:
    """Wraps the methods of GradScaler, which also covers the scalers that exist already."""
    # Before PyTorch 2.3, the class was only in torch.cuda.amp.
    scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
    wrappers: dict[str, Callable[..., Any]]
    wrappers = {"scale": _scale, "unscale_": _unscale, "step": _step, "update": _update}
    for name, wrapper in wrappers.items():
        setattr(scaler, name, _wrapped(getattr(scaler, name), wrapper))
