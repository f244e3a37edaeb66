"""The reductions in a shader. Their structs are in mpsgen/reduce/reducers.metal."""

from mpsgen.families import Reducer

_ROWS = ("RowsSchedule<{passes}, {reductions}>", "reduce/rows.h")

REDUCERS = {
    "_sum": Reducer("RowSum", *_ROWS),
    "_squared_deviations": Reducer("RowSquaredDeviations", *_ROWS),
    "_prod": Reducer("RowProduct", *_ROWS),
    "_max": Reducer("RowMax", *_ROWS),
    "_min": Reducer("RowMin", *_ROWS),
    "_argmax": Reducer("RowArgMax", *_ROWS),
}
