"""Reads a page of text with PP-OCRv4, as any user of rapidocr would. It knows nothing of mpsgen."""

import json

import cv2
import numpy as np
from rapidocr_paddle import RapidOCR

LINES = ("Kernels from YAML", "Bill 24816, due 12 March", "The quick brown fox")


def page():
    image = np.full((560, 560, 3), 255, np.uint8)
    for index, line in enumerate(LINES):
        cv2.putText(
            image, line, (30, 120 + 140 * index), cv2.FONT_HERSHEY_DUPLEX, 1.1, (0, 0, 0), 2
        )
    return image


if __name__ == "__main__":
    found, _ = RapidOCR()(page())
    print(json.dumps([[text, float(score)] for _, text, score in found]))
