"""Runs an operation on arrays, with a cached plan."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from gemmsmith._frameworks import DTYPE_NAMES, Array, Framework, framework_of
from gemmsmith._layouts import byte_span
from gemmsmith._native import Context, Layout, Operation, Plan, Type, context_of

Layouts = Mapping[str, Layout]
"""By the name of the argument."""

Describe = Callable[..., tuple[Operation, Layouts]]
"""From the inputs' layouts and some settings to an operation, and the row-major results that it needs."""


class _Prepared(NamedTuple):
    plan: Plan
    results: list[Layout]
    dtypes: list[Any]


def chosen(argument: str, value: Any, choices: Mapping[Any, Any]) -> Any:
    if value not in choices:
        raise ValueError(f"{argument} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices[value]


def type_named(argument: str, dtype: Any) -> Type:
    """Takes a dtype of any of the libraries, or its name."""
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    for kind, known in DTYPE_NAMES.items():
        if name in (known, kind.name):
            return kind
    raise TypeError(f"{argument} is {dtype}, which is no type of Gemmsmith's")


def require_array(argument: str, array: Array) -> Framework:
    framework = framework_of(type(array))  # type: ignore[arg-type]
    if framework is None:
        raise TypeError(f"{argument} is a {type(array).__name__}, but must be an array of PyTorch, CuPy or NumPy")
    return framework


def context_for(argument: str, array: Array) -> Context:
    return context_of(require_array(argument, array).view(array)[2])


@functools.cache
def _prepare(
    describe: Describe,
    framework: Framework,
    device: str | None,
    names: tuple[str, ...],
    layouts: tuple[Layout, ...],
    settings: tuple[Hashable, ...],
) -> _Prepared:
    inputs = {name: (kind, tuple(shape), strides) for name, (kind, shape, strides) in zip(names, layouts)}
    operation, results = describe(inputs, *settings)
    dtypes = [framework.dtypes.get(kind) for kind, _, _ in results.values()]
    if None in dtypes:
        raise TypeError("the arrays' library lacks the result's type: ask for another with out_dtype")
    return _Prepared(Plan(context_of(device), operation, [*names, *results]), list(results.values()), dtypes)


def _run_on_copies(prepared: _Prepared, inputs: Sequence[Layout], pointers: Sequence[int]) -> None:
    context = context_of(None)
    with ExitStack() as stack:

        def allocate(size: int) -> int:
            stack.callback(context.free, memory := context.allocate(size))
            return memory

        spans = [byte_span(layout) for layout in (*inputs, *prepared.results)]
        copies = [allocate(size) for _, size in spans]
        for copy, pointer, (start, size) in zip(copies, pointers, spans):
            context.upload(copy, pointer + start, size)
        firsts = [copy - start for copy, (start, _) in zip(copies, spans)]
        prepared.plan.execute(firsts, allocate(prepared.plan.workspace_bytes), 0)
        for index in range(len(inputs), len(spans)):
            context.download(pointers[index], copies[index], spans[index][1])


def call(describe: Describe, arrays: Mapping[str, Array], *settings: Hashable) -> list[Array]:
    """Returns the results. They belong to the library and the device of the first array, as all the others must."""
    names = tuple(arrays)
    first = arrays[names[0]]
    framework = require_array(names[0], first)
    layouts, pointers = [], []
    for name, array in arrays.items():
        if type(array) is not type(first) and require_array(name, array) is not framework:
            raise TypeError(f"{name} is an array of another library than {names[0]}")
        try:
            layout, pointer, place = framework.view(array)
        except (KeyError, BufferError, RuntimeError) as error:
            cause = "Gemmsmith has no such type" if isinstance(error, KeyError) else error
            raise TypeError(f"{name}, which holds {array.dtype}, cannot be used: {cause}") from None
        if array is first:
            device = place
        elif place != device:
            raise ValueError(f"{name} is on {place or 'the host'}, but {names[0]} is on {device or 'the host'}")
        layouts.append(layout)
        pointers.append(pointer)

    prepared = _prepare(describe, framework, device, names, tuple(layouts), settings)
    results = []
    for (_, shape, _), dtype in zip(prepared.results, prepared.dtypes):
        result, pointer = framework.empty(shape, dtype, first)
        results.append(result)
        pointers.append(pointer)
    if device is None:
        _run_on_copies(prepared, layouts, pointers)
    elif size := prepared.plan.workspace_bytes:
        # The library's allocator gives it to nobody else until this stream has got that far.
        workspace = framework.empty((size,), framework.dtypes[Type.u8], first)
        prepared.plan.execute(pointers, workspace[1], framework.stream(first))
    else:
        prepared.plan.execute(pointers, 0, framework.stream(first))
    return results
