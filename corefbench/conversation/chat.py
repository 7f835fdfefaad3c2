"""A conversation that is typed line by line, and shown with its links."""

import sys
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import redirect_stdout

from rich.text import Text

from corefbench.conversation.discourse import TextMention
from corefbench.conversation.live import Conversation
from corefbench.formats.chats.raw_text import split_names
from corefbench.formats.chats.speaker_prefix import speaker_prefix
from corefbench.formats.markup import CharacterMention, bracketed
from corefbench.systems.loading import load_system
from corefbench.systems.sharing import running

HELP = "Type a turn as `Ann: I saw Bo.` /new starts another dialogue, and /quit or Ctrl-D ends."
_COLOURS = ("blue", "cyan", "yellow", "magenta", "green", "red")


def chat(
    system: object, lines: Iterable[str], options: Mapping[str, str], timeout: float | None
) -> Generator[Text, None, None]:
    """Yield each turn with its mentions. A line without a name continues the last speaker."""
    resolver = load_system(system, options) if isinstance(system, str) else system
    with running(resolver, 1, timeout):
        conversation = Conversation(resolver, timeout=timeout)
        numbers: dict[str, int] = {}
        speaker = None
        for line in lines:
            if line == "/quit":
                break
            if line == "/new":
                conversation.reset()
                numbers, speaker = {}, None
                continue
            if (prefix := speaker_prefix(line)) and prefix.is_name:
                speaker, line = prefix.speaker.strip(), line[prefix.end :]
            if speaker is None:
                print(HELP, file=sys.stderr)
                continue
            with redirect_stdout(sys.stderr):
                mentions = conversation.say(split_names(speaker), line)
            yield Text.assemble((f"{speaker}: ", "bold"), _marked(line, mentions, numbers))


def _marked(text: str, mentions: Sequence[TextMention], numbers: dict[str, int]) -> Text:
    """Show each mention as `[she]2`, or `[they]2+3`, so that it reads without colour too."""

    def number(entity: str | int) -> str:
        return str(numbers.setdefault(str(entity), len(numbers) + 1))

    numbered = [CharacterMention(m.start, m.end, [*map(number, m.referents)]) for m in mentions]
    marked = Text()
    for piece, mention in bracketed(text, numbered, lambda m, _: "]" + "+".join(m.entities)):
        marked.append(piece, mention and _COLOURS[int(mention.entities[0]) % len(_COLOURS)])
    return marked
