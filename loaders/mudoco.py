"""MuDoCo: dialogues between a user and an assistant, published as one file per domain."""

from pathlib import Path

from corefbench.errors import argument
from corefbench.formats.format import Source
from corefbench.formats.mudoco import read_mudoco
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_pinned

_PINS = {
    domain: Pin(
        "facebookresearch/mudoco",
        "da9f4e798baeb9cc48c460a80384f97560779dcd",
        f"mudoco_{domain}.json",
        blob_id,
    )
    for domain, blob_id in [
        ("calling", "14c884ccf32fa2873fe6cb97d0fb3de457736bd5"),
        ("messaging", "6637ab0c34d49a37b9863e10b50fb80826045947"),
        ("music", "49c6b84c477fd510e7b9085aa8a70c225dc25061"),
        ("news", "8a42ff03348cbac51ba609832eec698a5a845053"),
        ("reminders", "8b7f5620717f80480b7c154feb2a6b8b4d97a659"),
        ("weather", "1932bf62ef5f7b4aa9ef6c98be988481c7382ff9"),
    ]
}


def _locate(request: Request) -> Sources:
    def advice(absent: list[Pin]) -> str:
        lacking = [domain for domain in request.domains if _PINS[domain] in absent]
        at_hand = [domain for domain in request.domains if domain not in lacking]
        remedy = f"{argument('domains')} picks some."
        if at_hand:
            remedy = f"To use only those at hand, pass {argument('domains', at_hand)}"
        return f"Absent domains: {', '.join(lacking)}. {remedy}"

    return locate_pinned("mudoco", [_PINS[domain] for domain in request.domains], request, advice)


def _read(paths: list[Path], request: Request) -> Loaded:
    return Loaded(read_mudoco(map(Source, paths), "mudoco", request.split))


MUDOCO = Corpus(
    name="mudoco",
    summary="Assistant tasks in six domains, with entity and reference types",
    domains=tuple(_PINS),
    spans="heads",
    licence="CC BY-NC 4.0",
    licence_id="cc-by-nc-4.0",
    citation="""\
@inproceedings{martin-etal-2020-mudoco,
  title = {{MuDoCo}: Corpus for Multidomain Coreference Resolution and Referring Expression
    Generation},
  author = {Martin, Scott and Poddar, Shivani and Upasani, Kartikeya},
  booktitle = {Proceedings of the 12th Language Resources and Evaluation Conference},
  year = {2020},
}""",
    locate=_locate,
    read=_read,
)
