"""Classifies pictures with an exported model. It is plain Paddle, and knows nothing of mpsgen.

python examples/classify.py MODEL_FOLDER cat.jpg        # on Paddle's CPU kernels
mpsgen run examples/classify.py MODEL_FOLDER cat.jpg    # on the generated ones

The folder holds what paddle.jit.save wrote: a .json or .pdmodel file, and a .pdiparams file.
"""

import argparse
from pathlib import Path

import numpy as np
from paddle import inference
from PIL import Image

# As for ImageNet.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

parser = argparse.ArgumentParser(description="Classifies pictures with an exported model.")
parser.add_argument("folder", type=Path)
parser.add_argument("pictures", type=Path, nargs="+")
parser.add_argument("--side", type=int, default=224, help="of the model's input, in pixels")
arguments = parser.parse_args()

weights = next(arguments.folder.glob("*.pdiparams"), None)
if not weights:
    parser.error(f"{arguments.folder} holds no .pdiparams file")
program = weights.with_suffix(".json")
if not program.exists():
    program = weights.with_suffix(".pdmodel")
predictor = inference.create_predictor(inference.Config(str(program), str(weights)))

for path in arguments.pictures:
    picture = Image.open(path).convert("RGB").resize((arguments.side, arguments.side))
    pixels = (np.asarray(picture) / 255 - MEAN) / DEVIATION
    batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], "float32")
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(batch)
    predictor.run()
    [scores] = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    print(f"{path.name}: class {scores.argmax()}, score {scores.max():.6f}")
