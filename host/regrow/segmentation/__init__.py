"""Semantic segmentation with any TFLite or ONNX model, after Hong and Lee's SimpleSegmenter."""

from ..extras import needing

with needing("segment"):
    from .conversion import convert_segmenter
    from .result import Segmentation
    from .segmenter import SimpleSegmenter

__all__ = ["Segmentation", "SimpleSegmenter", "convert_segmenter"]
