# mypy: ignore-errors
"""Vector values for kernels, in portable LLVM terms that become AVX2, AVX-512 or NEON.

Numba vectorises simple loops by itself, but cannot keep a vector in registers from one step to the next.
Offsets count elements from the start of a contiguous array, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model


class Vector(types.Type):
    def __init__(self, element: types.Type, length: int) -> None:
        self.element, self.length = element, length
        super().__init__(f"Vector({element}, {length})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), vector.length))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: Vector) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(vector).as_pointer())


def _repeat(builder: Any, scalar: Any, length: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, length), None)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), length), None))


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, length: Any) -> Any:
    """`length` elements as one value. `length` is a constant."""
    vector = Vector(array.dtype, length.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments[0], arguments[1], vector), align=1)

    return vector(array, types.intp, length), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments[0], arguments[1], vector), align=1)

    return types.void(array, types.intp, vector), generate


@intrinsic(prefer_literal=True)
def zeros(typing: Any, like: Any, length: Any) -> Any:
    """A vector of zeros, with the element type of the array `like`."""
    vector = Vector(like.dtype, length.literal_value)
    return vector(like, length), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@intrinsic
def add(typing: Any, first: Any, second: Any) -> Any:
    name = "fadd" if isinstance(first.element, types.Float) else "add"
    return first(first, second), lambda context, builder, signature, pair: getattr(builder, name)(*pair)


@intrinsic
def maximum(typing: Any, first: Any, second: Any) -> Any:
    """Of two vectors of signed integers, as is `minimum`."""
    return first(first, second), lambda _, builder, __, pair: builder.select(builder.icmp_signed(">", *pair), *pair)


@intrinsic
def minimum(typing: Any, first: Any, second: Any) -> Any:
    return first(first, second), lambda _, builder, __, pair: builder.select(builder.icmp_signed("<", *pair), *pair)


@intrinsic
def subtract(typing: Any, first: Any, second: Any) -> Any:
    return first(first, second), lambda context, builder, signature, arguments: builder.fsub(*arguments)


@intrinsic
def lane(typing: Any, vector: Any, place: Any) -> Any:
    return vector.element(vector, types.intp), lambda context, builder, signature, pair: builder.extract_element(*pair)


@intrinsic
def move(typing: Any, slots: Any, codes: Any, mask: Any, shift: Any, limit: Any, parent: Any, child: Any) -> Any:
    """Bytewise: `child` where slots == parent and int8((codes & mask) + shift) < limit, and `slots` elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        masks, shifts, limits, parents, children = (_repeat(builder, byte, slots.length) for byte in arguments[2:])
        in_range = builder.icmp_signed("<", builder.add(builder.and_(arguments[1], masks), shifts), limits)
        in_parent = builder.icmp_signed("==", arguments[0], parents)
        return builder.select(builder.and_(in_range, in_parent), children, arguments[0])

    return slots(slots, codes, mask, shift, limit, parent, child), generate


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a 64-bit word that is not zero."""
    return types.int64(word), lambda context, builder, signature, bits: builder.cttz(bits[0], ir.IntType(1)(1))


@intrinsic
def both(typing: Any, first: Any, second: Any) -> Any:
    """The bits that are set in both of two vectors."""
    return first(first, second), lambda context, builder, signature, arguments: builder.and_(*arguments)


@intrinsic
def toggle(typing: Any, first: Any, second: Any) -> Any:
    """The bits that are set in only one of two vectors."""
    return first(first, second), lambda context, builder, signature, arguments: builder.xor(*arguments)


@intrinsic
def push_bit(typing: Any, numbers: Any, words: Any, place: Any) -> Any:
    """For each element: numbers << 1 | words >> place & 1."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places, ones = (_repeat(builder, each, words.length) for each in (arguments[2], arguments[2].type(1)))
        return builder.or_(builder.shl(arguments[0], ones), builder.and_(builder.lshr(arguments[1], places), ones))

    return numbers(numbers, words, words.element), generate
