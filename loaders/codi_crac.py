"""CODI-CRAC 2022, the shared task on anaphora in dialogue: the three parts that are public."""

from pathlib import Path

from corefbench.formats import dialogue_of, read_documents
from corefbench.loaders.corpus import Corpus, Loaded, Request, Sources
from corefbench.loaders.download import Pin
from corefbench.loaders.locate import locate_by_domain

_REPOSITORY = "UniversalAnaphora/CODI-CRAC22-Corpus"
_COMMIT = "2f7b2506b87e2fd58da44b4f1d197483deba03ef"
_FILES = {
    "train": {
        "ami": ("AMI_train_v2", "13528ab840dbe4ab6e7052fb4b84a38d6e8bd0bb"),
        "light": ("light_train", "7f3efb692cd8fd3f05b993857b149046688dbd32"),
        "persuasion": ("Persuasion_train", "66eaed417c0568427b3c0c011af9de43b856abb3"),
    },
    "validation": {
        "ami": ("AMI_dev_v2", "5a6620f20a588f0c02af364d537f625051588cf2"),
        "light": ("light_dev", "c17489da8faeb4a02b4989d4788dce7d185c645a"),
        "persuasion": ("Persuasion_dev", "18d4d75548efdbbd25868b293abdb215054474aa"),
    },
    "test": {
        "ami": ("AMI_test", "28e1d95542898d14713a00f56dea66e0dfd6655f"),
        "light": ("light_test", "3ea13dcf3ab8c25639dab5c1cf1c4f08baf4bef0"),
        "persuasion": ("Persuasion_test", "d571a832d7de4390ef0238ca38b2bfad80e38e8e"),
    },
}


def _locate(request: Request) -> Sources:
    pins = {
        domain: Pin(_REPOSITORY, _COMMIT, f"{name}.2022.CONLLUA", blob_id)
        for domain, (name, blob_id) in _FILES[request.split].items()
    }
    return locate_by_domain("codi-crac", pins, request)


def _read(paths: list[Path], request: Request) -> Loaded:
    return Loaded(
        [
            dialogue_of(document, "codi-crac", domain)
            for path, domain in zip(paths, request.domains, strict=True)
            for document in read_documents(path)
        ]
    )


CODI_CRAC = Corpus(
    name="codi-crac",
    summary="Meetings, a fantasy game and fundraising chats, from the CODI-CRAC 2022 shared task",
    domains=("ami", "light", "persuasion"),
    rules={"convention": "ua"},
    licence="None stated",
    licence_id="unknown",
    licence_url=f"https://github.com/{_REPOSITORY}",
    may_publish=False,
    citation="""\
@inproceedings{yu-etal-2022-codi,
  title = {The {CODI}-{CRAC} 2022 Shared Task on Anaphora, Bridging, and Discourse Deixis in
    Dialogue},
  author = {Yu, Juntao and Khosla, Sopan and Manuvinakurike, Ramesh and Levin, Lori and Ng, Vincent
    and Poesio, Massimo and Strube, Michael and Ros{\\'e}, Carolyn},
  booktitle = {Proceedings of the CODI-CRAC 2022 Shared Task on Anaphora, Bridging, and Discourse
    Deixis in Dialogue},
  year = {2022},
}""",
    locate=_locate,
    read=_read,
)
