"""Reading and writing files. The format of a file is recognised by its content."""

from corefbench.formats.conversion import dialogue_of, document_of, documents_of
from corefbench.formats.document import Document
from corefbench.formats.predictions import Header, PredictionFile, predictions_of
from corefbench.formats.reading import (
    read_dialogues,
    read_documents,
    read_predictions,
    stream_dialogues,
)
from corefbench.formats.writing import export

__all__ = [
    "Document",
    "Header",
    "PredictionFile",
    "dialogue_of",
    "document_of",
    "documents_of",
    "export",
    "predictions_of",
    "read_dialogues",
    "read_documents",
    "read_predictions",
    "stream_dialogues",
]
