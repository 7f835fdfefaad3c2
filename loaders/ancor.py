"""ANCOR-Centre: spoken French, in the split and the parts that coFR made of it."""

from pathlib import Path

from corefbench.formats import dialogue_of, read_documents
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_pinned

_REPOSITORY = "boberle/coreference_databases"
_COMMIT = "e396e6fe353ddd6c9039294c13f1e86231cb39b1"
_FILES = {
    "train": ("train", "da69ba60eee250b8aacda96a8916f46cc5717b1b"),
    "validation": ("dev", "a682bf7d179a6d1da6e264d66d0503a853308312"),
    "test": ("test", "c42f598c4f9d4bcc81c4b8817791d4f2c88dc6e1"),
}
_DOMAINS = {"co": "co2", "es": "eslo", "ot": "otg", "ub": "ubs"}
"""By the start of a dialogue's id."""


def _locate(request: Request) -> Sources:
    name, blob_id = _FILES[request.split]
    path = f"ancor/ancor_orig_sg_splitsent100.{name}.jsonlines"
    return locate_pinned("ancor", [Pin(_REPOSITORY, _COMMIT, path, blob_id)], request)


def _read(paths: list[Path], request: Request) -> Loaded:
    parts = ((part, _DOMAINS.get(part.name[:2], "eslo")) for part in read_documents(paths[0]))
    return Loaded(
        [dialogue_of(p, "ancor", domain) for p, domain in parts if domain in request.domains]
    )


ANCOR = Corpus(
    name="ancor",
    summary="Interviews, a tourist office and a switchboard in spoken French",
    domains=tuple(_DOMAINS.values()),
    language="fr",
    rules={"convention": "conll"},
    licence="CC BY-NC-SA 4.0 for the ESLO part, and CC BY-SA 4.0 for the rest",
    licence_id="cc-by-nc-sa-4.0",
    licence_url=f"https://github.com/{_REPOSITORY}/blob/{_COMMIT}/ancor/README.md",
    licence_note="Credit Rodrigo Wilkens and Bruno Oberle too, who made these files.",
    citation="""\
@inproceedings{muzerelle-etal-2014-ancor,
  title = {{ANCOR\\_Centre}, a Large Free Spoken {French} Coreference Corpus: Description of the
    Resource and Reliability Measures},
  author = {Muzerelle, Judith and Lefeuvre, Ana{\\"i}s and Schang, Emmanuel and Antoine, Jean-Yves
    and Pelletier, Aurore and Maurel, Denis and Eshkol, Iris and Villaneau, Jeanne},
  booktitle = {Proceedings of the 9th Language Resources and Evaluation Conference},
  year = {2014},
}
@inproceedings{wilkens-etal-2020-french,
  title = {French Coreference for Spoken and Written Language},
  author = {Wilkens, Rodrigo and Oberle, Bruno and Landragin, Fr{\\'e}d{\\'e}ric and Todirascu,
    Amalia},
  booktitle = {Proceedings of the 12th Language Resources and Evaluation Conference},
  year = {2020},
}""",
    locate=_locate,
    read=_read,
)
