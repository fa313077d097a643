from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import UsageError
from .inference import InferenceProgram, Target, Values, recipe_of
from .program import Program, Variable, default_main_program
from .scope import Scope, global_scope


class Executor:
    """Runs startup programs and scores batches. It does not train: use AsyncExecutor for that."""

    def __init__(self, place: object = None) -> None:
        self.place = place

    def run(
        self,
        program: Program | InferenceProgram | None = None,
        feed: Mapping[str, Any] | None = None,
        fetch_list: Sequence[Variable | Target | str] | None = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
    ) -> list[Values]:
        program, scope = program or default_main_program(), scope or global_scope()
        names = [each if isinstance(each, str) else each.name for each in fetch_list or []]
        if isinstance(program, InferenceProgram):
            known = {target.name: target for target in program.targets}
            for name in set(names) - known.keys():
                raise UsageError(
                    f"the model has no target {name!r}\n  it was saved with {list(known)}"
                )
            return program.fetch(feed or {}, [known[name] for name in names])
        if not program.variables:
            scope._reset()
            return []
        if program.optimizer is not None:
            raise UsageError(
                "Executor does not train\n  train with AsyncExecutor.run, and score with "
                "program.clone(for_test=True)"
            )
        variables = [program.var(name) for name in names]
        model = scope._snapshot(next(iter(program.variables.values())).program)
        graph = model._description["job"]["graph"]
        targets = [Target(each.name, recipe_of(each, graph)) for each in variables]
        return InferenceProgram(model, targets).fetch(feed or {}, targets)

    def close(self) -> None:
        pass
