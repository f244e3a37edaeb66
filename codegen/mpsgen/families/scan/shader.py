"""The scans in a shader. Their schedule is mpsgen/reduce/scan.metal."""

from mpsgen.families import Reducer

REDUCERS = {
    "_running_sum": Reducer("RowSum", "ScanSchedule", "reduce/rows.h"),
    "_running_product": Reducer("RowProduct", "ScanSchedule", "reduce/rows.h"),
}
