"""Packs the built library, and a module that gives the stock Paddle an mps device."""

import sys
from pathlib import Path
from zipfile import ZipFile

HERE = Path(__file__).parent
kernels = HERE.parent / "paddle/phi/kernels/mps"
contents = {
    "libtoy_phi.so": Path(sys.argv[1]).read_bytes(),
    "toy_mps.py": (HERE / "toy_mps.py").read_bytes(),
    "toy_mps.pth": f"import toy_mps; toy_mps.start({str(kernels)!a})\n",
    "toy_mps-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: toy-mps\nVersion: 1\n",
    "toy_mps-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "toy_mps-1.dist-info/RECORD": "",
}
Path("python/dist").mkdir(parents=True, exist_ok=True)
with ZipFile("python/dist/toy_mps-1-py3-none-any.whl", "w") as wheel:
    for name, data in contents.items():
        wheel.writestr(name, data)
