"""The types that an attribute can have: one record for each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# How a value is written in YAML, and so what it is in Python.
Form = Literal["real", "integer", "flag", "dtype", "string", "list", "reals"]


@dataclass(frozen=True)
class AttributeType:
    name: str
    cpp: str
    form: Form
    # C++ that reads it as a host value, with {} for its name.
    host_cpp: str = "{}"


SCALAR_LIST = "vector<Scalar>"

ATTRIBUTE_TYPES = {
    each.name: each
    for each in (
        AttributeType("float", "float", "real"),
        AttributeType("double", "double", "real"),
        AttributeType("int", "int", "integer"),
        AttributeType("int64_t", "int64_t", "integer"),
        AttributeType("bool", "bool", "flag"),
        # It is a host value, and whole, only as an axis or a size.
        AttributeType("Scalar", "const Scalar&", "real", "{}.to<int64_t>()"),
        AttributeType("DataType", "DataType", "dtype"),
        AttributeType("string", "const std::string&", "string"),
        AttributeType("IntArray", "const IntArray&", "list", "{}.GetData()"),
        AttributeType("vector<int>", "const std::vector<int>&", "list", "mpsgen::Ints({})"),
        AttributeType("vector<int64_t>", "const std::vector<int64_t>&", "list"),
        AttributeType("vector<double>", "const std::vector<double>&", "reals"),
        AttributeType(SCALAR_LIST, "const std::vector<Scalar>&", "reals"),
    )
}

TENSOR = "const DenseTensor&"
OPTIONAL_TENSOR = "const paddle::optional<DenseTensor>&"
TENSOR_LIST = "const std::vector<const DenseTensor*>&"
OPTIONAL_TENSOR_LIST = "const paddle::optional<std::vector<const DenseTensor*>>&"
ANY_TENSOR_LIST = "const std::vector<const TensorBase*>&"
OUTPUT = "DenseTensor*"
OUTPUT_LIST = "std::vector<DenseTensor*>"
INPUT_TYPES = (TENSOR, OPTIONAL_TENSOR, TENSOR_LIST, OPTIONAL_TENSOR_LIST, ANY_TENSOR_LIST)
OUTPUT_TYPES = (OUTPUT, OUTPUT_LIST)
