"""The five dialogue genres of OntoGUM: open text, annotated in the OntoNotes scheme."""

from pathlib import Path

from msgspec.structs import replace

from corefbench.formats import dialogue_of, read_documents
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_pinned

_REPOSITORY = "amir-zeldes/gum"
_COMMIT = "72ce5ac14978a324c2fd18d49484e65292cbe316"
_LICENCE_COMMIT = "dcaa405367b3952ad1080e721528540cd8e84412"
# A line for each document: its name, its official split and its git blob id.
_DOCUMENTS = Path(__file__).with_name("data") / "gum-documents.tsv"


def _genre(name: str) -> str:
    return name.split("_")[1]


def _locate(request: Request) -> Sources:
    rows = map(str.split, _DOCUMENTS.read_text(encoding="utf-8").splitlines())
    pins = [
        Pin(_REPOSITORY, _COMMIT, f"coref/ontogum/conllu/{name}.conllu", blob_id)
        for name, split, blob_id in rows
        if split == request.split and _genre(name) in request.domains
    ]
    return locate_pinned("gum", pins, request)


def _read(paths: list[Path], request: Request) -> Loaded:
    dialogues = []
    for path in paths:
        for document in read_documents(path):
            # GUM puts commas between people who speak together.
            speakers = [
                [name for label in labels for name in label.split(",")]
                for labels in document.speakers or []
            ]
            spoken = replace(document, speakers=speakers, dependencies=b"")
            dialogues.append(dialogue_of(spoken, "gum", _genre(path.name)))
    return Loaded(dialogues)


GUM = Corpus(
    name="gum",
    summary="Conversations, court hearings, interviews, podcasts and vlogs from OntoGUM",
    domains=("conversation", "court", "interview", "podcast", "vlog"),
    licence="Annotations CC BY 4.0; texts by genre, some non-commercial or unstated",
    licence_id="other",
    licence_url=f"https://github.com/{_REPOSITORY}/blob/{_LICENCE_COMMIT}/LICENSE.md",
    licence_note=(
        "Each genre's texts keep their source's licence: `court` CC BY 4.0, `interview` CC BY 2.5, "
        "`podcast` CC BY-NC-SA 4.0. GUM's licence file names none for `conversation` and `vlog`. "
        "The conversations are from the Santa Barbara Corpus, which is quoted as CC BY-ND 3.0 US, "
        "and the vlogs from YouTube. **Check those sources' terms before you publish these files.**"
    ),
    citation="""\
@article{zeldes-2017-gum,
  title = {The {GUM} Corpus: Creating Multilayer Resources in the Classroom},
  author = {Zeldes, Amir},
  journal = {Language Resources and Evaluation},
  year = {2017},
}
@inproceedings{zhu-etal-2021-ontogum,
  title = {{OntoGUM}: Evaluating Contextualized {SOTA} Coreference Resolution on 12 More Genres},
  author = {Zhu, Yilun and Pradhan, Sameer and Zeldes, Amir},
  booktitle = {Proceedings of ACL-IJCNLP 2021},
  year = {2021},
}""",
    locate=_locate,
    read=_read,
)
