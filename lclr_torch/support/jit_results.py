"""The results of compiled functions, made into Python objects without running Python code.

A signal that arrives during machine code is handled at the next line of Python. numba's own
conversion runs such lines, to unpickle an array's class and to construct a NamedTuple, and expects
no exception from them. So Ctrl-C would become a SystemError, or crash the process.
"""

from typing import Any

from numba.core import types
from numba.core.compiler import Compiler
from numba.core.cpu import CPUContext
from numba.core.pythonapi import PythonAPI


class Pipeline(Compiler):
    """numba's usual passes, with our conversion of results."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        context = self.state.targetctx = self.state.targetctx.subtarget()  # a copy
        context.__class__ = _Context


class _Context(CPUContext):
    def get_python_api(self, builder: Any) -> PythonAPI:
        return _Api(self, builder)


class _Api(PythonAPI):
    def from_native_return(self, kind: Any, value: Any, constants: Any) -> Any:
        return _Results(self, constants).from_native_return(kind, value, constants)


class _Results(PythonAPI):
    """Reads a class from the function's constants, where numba would unpickle it."""

    def __init__(self, api: PythonAPI, constants: Any) -> None:
        super().__init__(api.context, api.builder)
        self._constants = constants

    def serialize_object(self, item: Any) -> int:
        return self._constants.add_const(item)

    def unserialize(self, index: int) -> Any:
        self.incref(item := self._constants.read_const(index))
        return item

    def from_native_value(self, kind: Any, value: Any, constants: Any = None) -> Any:
        if not isinstance(kind, types.NamedTuple | types.NamedUniTuple):
            return super().from_native_value(kind, value, constants)
        new, named = (
            constants.read_const(constants.add_const(item))
            for item in (tuple.__new__, kind.instance_class)
        )
        fields = super().from_native_value(types.Tuple(kind.types), value, constants)
        result = self.call_function_objargs(new, [named, fields])
        self.decref(fields)
        return result
