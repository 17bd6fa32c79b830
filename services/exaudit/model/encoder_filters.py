"""The filters of multi-BLADE that read a frozen encoder's vectors.

They all have width 1, since a word's vector already tells of the words around it.
"""

import numpy as np

from exaudit.model.arrays import Floats
from exaudit.model.bundle import Bundle
from exaudit.model.convolution import Pooled
from exaudit.model.onnx_sessions import open_session
from exaudit.model.vocabulary import PADDING
from exaudit.settings import Settings

FILTERS = "encoder_filters.onnx"
WORD_BLOCK = 1024
"""A note's words are filtered in blocks, so that its whole feature map is never held."""


class EncoderFilters:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self.count = bundle.required_encoder().filters
        self._session = open_session(bundle.file(FILTERS), settings)

    def outputs(self, vectors: Floats) -> Floats:
        """Return each filter's output on each word [words, filters], before the ReLU."""
        outputs: Floats = self._session.run(None, {"vectors": vectors})[0]
        return outputs

    def pool(self, vectors: Floats) -> Pooled:
        """Find each filter's best word. These filters do not read the padding, so with no words none is active."""
        values = np.zeros(self.count, np.float32)
        starts = np.full(self.count, PADDING, np.int64)
        for first in range(0, len(vectors), WORD_BLOCK):
            outputs = self.outputs(vectors[first : first + WORD_BLOCK])
            largest = outputs.max(axis=0)
            is_better = largest > values
            values[is_better] = largest[is_better]
            starts[is_better] = PADDING + first + outputs.argmax(axis=0)[is_better]
        return Pooled(values, starts)
