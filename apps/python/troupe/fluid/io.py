"""fluid.io. Each folder that it saves is a complete troupe model, with the optimiser's state."""

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from .._arguments import Path, json_of
from .._remote_models import saving_to
from ..errors import Error, UsageError
from ..model import Model, load
from .inference import InferenceProgram, Target, prediction_of, recipe_of, slots_for
from .program import Program, Variable, default_main_program
from .scope import global_scope

# save_inference_model writes its feed names and targets to this file in the model's folder.
NAMES_FILE, NAMES_VERSION = "__fluid__.json", 1


def _warn_of_file_names(*names: str | None) -> None:
    if any(names):
        warnings.warn(
            "file name arguments are ignored: troupe names a model's files itself", stacklevel=3
        )


def save_inference_model(
    dirname: Path,
    feeded_var_names: str | Sequence[str],
    target_vars: Variable | Sequence[Variable],
    executor: object,
    main_program: Program | None = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
    export_for_deployment: bool = True,
) -> None:
    _warn_of_file_names(model_filename, params_filename)
    feeds = [feeded_var_names] if isinstance(feeded_var_names, str) else list(feeded_var_names)
    variables = [target_vars] if isinstance(target_vars, Variable) else list(target_vars)
    if not all(isinstance(name, str) for name in feeds):
        raise UsageError("feeded_var_names must be a list of names")
    if not variables or not all(isinstance(each, Variable) for each in variables):
        raise UsageError("target_vars must be a list of variables")
    scope, program = global_scope(), main_program or variables[0].program
    graph = scope._job_for(program)[0]["graph"]
    targets = [Target(each.name, recipe_of(each, graph)) for each in variables]
    for target in targets:
        if target.recipe is None:
            warnings.warn(
                f"{target.name} will not be fetchable: training does not compute it", stacklevel=2
            )
    names = {"version": NAMES_VERSION, "feeds": feeds, "targets": [*map(asdict, targets)]}
    with saving_to(dirname) as folder:
        scope._save(folder, program)
        path = os.path.join(folder, NAMES_FILE)
        with open(draft := f"{path}.{os.getpid()}", "w") as file:
            file.write(json_of(names))
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


def load_inference_model(
    dirname: Path,
    executor: object,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> list[Any]:
    """Loads a model, and returns [program, names to feed, targets to fetch].

    A model that save_inference_model did not save has one target, its prediction.
    """
    model = load(dirname)
    global_scope()._reset(model)
    path = os.path.join(model.folder, NAMES_FILE)
    if not os.path.exists(path):
        targets = [prediction_of(model)]
        return [InferenceProgram(model, targets), slots_for(targets), targets]
    with open(path) as file:
        try:
            names = json.load(file)
        except ValueError as error:
            raise Error(
                f"{path}: the file is damaged: {error}\n"
                "  remove the file to load the model with its prediction as the only target"
            ) from None
    if names["version"] > NAMES_VERSION:
        raise Error(
            f"{path}: the file has format version {names['version']}, "
            f"and this troupe reads up to {NAMES_VERSION}\n  upgrade troupe"
        )
    targets = [Target(**each) for each in names["targets"]]
    return [InferenceProgram(model, targets), names["feeds"], targets]


def save_persistables(
    executor: object,
    dirname: Path,
    main_program: Program | None = None,
    filename: str | None = None,
) -> None:
    _warn_of_file_names(filename)
    with saving_to(dirname) as folder:
        global_scope()._save(folder, main_program or default_main_program())


def load_persistables(
    executor: object,
    dirname: Path,
    main_program: Program | None = None,
    filename: str | None = None,
) -> None:
    """Makes the next run continue from the model in `dirname`. Local files are read only then."""
    model = Model(dirname)
    if not os.path.exists(os.path.join(model.folder, "__model__")):
        raise Error(f"{os.fspath(dirname)}: the folder holds no saved model")
    global_scope()._reset(model)


save_params, load_params = save_persistables, load_persistables
