"""Objects that Python and compiled code share.

A `Struct` keeps its numbers, and the addresses of its arrays, in one block of memory. Compiled
code gets only a pointer to that block, so passing it costs nothing and no references are
counted, which is what makes numba's own `structref` slow in a tight loop. Python owns the
arrays, and only Python may replace one. So an array that compiled code reads from a struct is
borrowed, and must not outlive the call from Python: see `Struct._copying_alias`.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    unbox,
)

from tieform.core.errors import describe_unknown
from tieform.core.kernels import Function, create_inline_dispatcher, kernel

_WORD = ir.IntType(64)
_SCALAR_TYPES = {bool: (bool, np.bool_), int: (int, np.integer), float: (float, np.floating)}


class _StructType(types.Type):
    """Numba's type for a struct.

    Attributes:
        signature: Each field's name and type key.
        fields: Each field's type key and offset in 64-bit words, by its name or read-only alias.
        method_binders: By each compiled method's name, a function that gives its bound type.
    """

    read_only: tuple[str, ...] = ()
    method_binders: dict[str, Any]

    def __init__(self, signature: tuple[tuple[str, Any], ...], copies_arrays: bool) -> None:
        self.signature, self.copies_arrays = signature, copies_arrays
        self.type_keys, self.word_count = dict(signature), 0
        self.fields: dict[str, tuple[Any, int]] = {}
        for name, type_key in signature:
            self.fields[name] = (type_key, self.word_count)
            self.word_count += 1 + getattr(_get_numba_type(type_key), "ndim", 0)
        self.fields = {name: self.fields[f"_{name}"] for name in self.read_only} | self.fields
        super().__init__("Copying" * copies_arrays + type(self).__qualname__.removesuffix(".Type"))

    def get_field(self, name: str) -> tuple[Any, int]:
        type_key, offset = self.fields[name]
        return _get_numba_type(type_key), offset

    @property
    def key(self) -> tuple[Any, ...]:
        return self.name, self.signature

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        """Name the type in symbols, distinctly for each `signature`, nested structs included.

        Otherwise two cached kernels can have one symbol, and a call can reach the wrong one.
        """
        return self.name, (hashlib.sha256(repr(self.signature).encode()).hexdigest()[:32],)


class Struct:
    """Named numbers, arrays and other structs. Each field keeps the type of its initial value.

    A field that is annotated as a `bool`, `int` or `float` defaults to zero.
    A number `_x` can also be read, but not written, as `x` if that is listed in `read_only`.
    """

    read_only: ClassVar[tuple[str, ...]] = ()
    Type: ClassVar[Any]
    _defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        namespace = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Type"}
        cls.Type = type("Type", (_StructType,), namespace | {"read_only": cls.read_only})
        register_model(cls.Type)(_PointerModel)
        cls._defaults = {
            f"_{name}" if name in cls.read_only else name: annotation()
            for name, annotation in inspect.get_annotations(cls).items()
            if annotation in (bool, int, float)
        }
        cls.Type.method_binders = {
            name: member.register(cls.Type, name)
            for name, member in vars(cls).items()
            if isinstance(member, _CompiledMethod)
        }

    def __init__(self, /, **fields: Any) -> None:
        fields = self._defaults | fields
        signature = tuple((name, _get_type_key(value)) for name, value in fields.items())
        struct_type = _get_struct_type(self.Type, signature)
        block = np.zeros(struct_type.word_count + 1, np.int64)
        vars(self).update(_numba_type_=struct_type, _block=block, _address=block.ctypes.data)
        raw = block.data.cast("B")
        words = raw.cast("q")
        vars(self)["_views"] = {int: words, bool: words, float: raw.cast("d")}
        for name, value in fields.items():
            if type(value) not in (int, bool) or value:  # the block is zeroed
                self._store(name, value)

    @functools.cached_property
    def _copying_alias(self) -> Self:
        """The same struct in the same memory, with a numba type for which `export_array` copies.

        A user's Python code gets this, so no compiled function that it calls can return or store
        a borrowed array. The struct's own array fields must not be replaced afterwards.
        """
        alias = object.__new__(type(self))
        struct_type = _get_struct_type(self.Type, self._numba_type_.signature, copies_arrays=True)
        vars(alias).update(vars(self), _numba_type_=struct_type)
        return alias

    def __setattr__(self, name: str, value: Any) -> None:
        if (type_key := self._numba_type_.type_keys.get(name)) is None:
            raise AttributeError(f"{name} cannot be set")
        if type_key not in self._views and _get_type_key(value) != type_key:
            expected, actual = map(_get_numba_type, (type_key, _get_type_key(value)))
            raise TypeError(f"{name} must stay {expected}, not {actual}")
        self._store(name, value)

    def _store(self, name: str, value: Any) -> None:
        type_key, offset = self._numba_type_.fields[name]
        if type_key in self._views:
            self._views[type_key][offset] = type_key(value)
            return
        vars(self)[name] = value
        if isinstance(value, Struct):
            self._views[int][offset] = value._address
        elif isinstance(value, np.ndarray):
            for index, word in enumerate((value.ctypes.data, *value.shape), offset):
                self._views[int][index] = word

    def __getattr__(self, name: str) -> Any:
        if name not in (fields := self._numba_type_.fields):
            public_names = [key for key in [*fields, *dir(type(self))] if key[0] != "_"]
            raise AttributeError(describe_unknown("name", name, public_names))
        type_key, offset = fields[name]
        return type_key(self._views[type_key][offset])

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._numba_type_.type_keys}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        Struct.__init__(self, **fields)


class _BoundMethod(functools.partial):  # type: ignore[type-arg]
    def __bool__(self) -> bool:
        raise TypeError("A method needs its brackets, as in me.wants_more().")


class _CompiledMethod:
    """A descriptor that is inlined into compiled callers, and dispatched to from Python."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.__doc__ = function, function.__doc__

    @functools.cached_property
    def dispatcher(self) -> Any:
        return kernel(self.function)

    @functools.cached_property
    def inline_dispatcher(self) -> Any:
        return create_inline_dispatcher(self.function)

    def register(self, type_class: type[_StructType], name: str) -> Any:
        """Register the lowering of a call, and return a function that gives the bound type.

        Numba's `overload_method` would compile the method again in each process, and for each
        set of its callers' options.
        """

        @lower_builtin((type_class, name), type_class, types.VarArg(types.Any))
        def emit_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            call = context.get_function(types.Dispatcher(self.inline_dispatcher), signature)
            context.add_linking_libs(call.libs)
            return call(builder, args)

        @functools.cache
        def bind(struct_type: _StructType) -> Any:
            callee = types.Dispatcher(self.inline_dispatcher)

            class Template(AbstractTemplate):
                key = (type_class, name)

                def generic(self, args: Any, keywords: Any) -> Any:
                    signature = callee.get_call_type(self.context, (struct_type, *args), keywords)
                    return signature.as_method()

            return types.BoundFunction(Template, struct_type)

        return bind

    def __get__(self, struct: Struct | None, owner: type) -> Callable[..., Any]:
        return self.function if struct is None else _BoundMethod(self._call, struct)

    def _call(self, *args: Any, **keywords: Any) -> Any:
        try:
            result = self.dispatcher(*args, **keywords)
        except numba.TypingError as error:
            type_names = ", ".join(type(argument).__name__ for argument in args[1:])
            raise TypeError(
                f"{self.function.__name__} cannot take ({type_names}). An agent is a whole number, "
                "and an attribute is a parameter of the type tieform.Attribute."
            ) from error
        return result.copy() if isinstance(result, np.ndarray) else result  # it is borrowed


def compiled_method(function: Function) -> Function:
    """Compile a method of a `Struct`, for calls from both Python and kernels."""
    return _CompiledMethod(function)  # type: ignore[return-value]


@functools.cache
def _get_struct_type(type_class: Any, signature: Any, copies_arrays: bool = False) -> _StructType:
    return type_class(signature, copies_arrays)


def _get_type_key(value: Any) -> Any:
    """Return a key that determines the numba type of `value`, and is far faster to compare."""
    if type(value) in _SCALAR_TYPES:
        return type(value)
    if isinstance(value, np.ndarray) and value.flags.c_contiguous and not value.dtype.hasobject:
        return value.dtype, value.ndim
    if isinstance(value, Struct):
        return type(value), value._numba_type_.signature
    if isinstance(value, str):
        return value
    for scalar_type, accepted_types in _SCALAR_TYPES.items():
        if isinstance(value, accepted_types):
            return scalar_type
    raise TypeError(f"compiled code cannot hold {type(value).__name__}")


@functools.cache
def _get_numba_type(type_key: Any) -> Any:
    if isinstance(type_key, str):
        return types.literal(type_key)
    if type_key in _SCALAR_TYPES:
        return numba.typeof(type_key())
    if isinstance(type_key[0], np.dtype):
        return types.Array(numba.from_dtype(type_key[0]), type_key[1], "C")
    return _get_struct_type(type_key[0].Type, type_key[1])


def is_valid_field(value: Any) -> bool:
    """Return whether a `Struct` can store `value`."""
    try:
        _get_numba_type(_get_type_key(value))
    except (TypeError, numba.NumbaError):
        return False
    return True


class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct_type: _StructType) -> None:
        super().__init__(manager, struct_type, _WORD.as_pointer())


@unbox(_StructType)
def _unbox_struct(struct_type: _StructType, struct: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(struct, "_address")
    pointer = context.builder.bitcast(context.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    context.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _MemberTemplate(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct_type: _StructType, name: str) -> Any:
        if name in struct_type.method_binders:
            return struct_type.method_binders[name](struct_type)
        return struct_type.get_field(name)[0] if name in struct_type.fields else None


def _get_field_pointer(builder: Any, struct: Any, offset: int, llvm_type: Any) -> Any:
    return builder.bitcast(builder.gep(struct, [_WORD(offset)]), llvm_type.as_pointer())


def _load_invariant(builder: Any, struct: Any, offset: int, llvm_type: Any) -> Any:
    """Load a word that compiled code never changes, so that LLVM need not reload it."""
    value = builder.load(_get_field_pointer(builder, struct, offset, llvm_type))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(_StructType)
def _read_field(context: Any, builder: Any, struct_type: Any, struct: Any, name: str) -> Any:
    field_type, offset = struct_type.get_field(name)
    if isinstance(field_type, types.StringLiteral):
        return context.get_dummy_value()
    if isinstance(field_type, _StructType):
        return _load_invariant(builder, struct, offset, _WORD.as_pointer())
    if not isinstance(field_type, types.Array):
        pointer = _get_field_pointer(builder, struct, offset, context.get_data_type(field_type))
        return context.unpack_value(builder, field_type, pointer)
    item_type, axes = context.get_data_type(field_type.dtype), range(field_type.ndim)
    data = _load_invariant(builder, struct, offset, item_type.as_pointer())
    shape = [_load_invariant(builder, struct, offset + 1 + axis, _WORD) for axis in axes]
    strides = [_WORD(context.get_abi_sizeof(item_type))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(field_type)(context, builder)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


@lower_setattr_generic(_StructType)
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    if signature.args[0].type_keys.get(name) not in _SCALAR_TYPES:
        raise numba.TypingError(f"compiled code cannot set {name}")
    field_type, offset = signature.args[0].get_field(name)
    value = context.cast(builder, args[1], signature.args[1], field_type)
    pointer = _get_field_pointer(builder, args[0], offset, context.get_data_type(field_type))
    context.pack_value(builder, field_type, value, pointer)


@intrinsic
def export_array(typing_context: Any, struct: Any, array: Any) -> Any:
    """Return a borrowed `array` itself, or a copy of it if `struct` is a copying alias.

    The choice is made at compile time. Every method that gives an array to a user calls this.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not struct.copies_arrays:
            return impl_ret_borrowed(context, builder, array, args[1])
        return context.compile_internal(builder, lambda view: view.copy(), array(array), args[1:])

    return array(struct, array), emit


def compile_to_address(dispatcher: Any, first: Struct, second: Struct) -> int:
    """Compile a kernel that takes two structs and returns None, for `call_kernel_at`."""
    signature = (first._numba_type_, second._numba_type_)
    if signature not in dispatcher.overloads:
        dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    if result.signature.return_type != types.none:
        raise numba.TypingError("it must not return a value")
    return _get_address(result)


def compile_function_to_address(dispatcher: Any, first: Struct, second: Struct) -> int:
    """Compile a kernel from two structs and an integer to a float, for `call_function_at`."""
    arguments = (first._numba_type_, second._numba_type_, types.int64)
    if arguments not in dispatcher.overloads:
        dispatcher.compile(types.float64(*arguments))
    return _get_address(dispatcher.overloads[arguments])


def _get_address(result: Any) -> int:
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@intrinsic
def call_kernel_at(typing_context: Any, address: Any, first_address: Any, second: Any) -> Any:
    """Call the kernel at `address` with the struct at `first_address` and the struct `second`.

    Every struct is one pointer, so kernels of different structs share one calling convention.
    """
    return types.none(types.int64, types.int64, second), _emit_indirect_call


@intrinsic
def call_function_at(
    typing_context: Any, address: Any, first_address: Any, second: Any, index: Any
) -> Any:
    """Do as `call_kernel_at` with the further argument `index`, and return the float result."""
    return types.float64(types.int64, types.int64, second, types.int64), _emit_indirect_call


def _emit_indirect_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    convention, return_type = context.call_conv, signature.return_type
    argument_types = (signature.args[2], *signature.args[2:])
    function_type = convention.get_function_type(return_type, argument_types)
    values = (builder.inttoptr(args[1], _WORD.as_pointer()), *args[2:])
    callee = builder.inttoptr(args[0], function_type.as_pointer())
    status, result = convention.call_function(builder, callee, return_type, argument_types, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return context.get_dummy_value() if return_type == types.none else result
