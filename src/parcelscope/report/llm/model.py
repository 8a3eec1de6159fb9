"""What the writer needs of a language model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from parcelscope.record import Decoding

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class GenerationError(RuntimeError):
    """A language model could not be loaded, or gave no usable answer. The message is ready for a user."""


class Prompt(NamedTuple):
    """An instruction, worked examples and the text to reword. A photo is never part of it."""

    instruction: str
    examples: tuple[tuple[str, str], ...]
    text: str

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = [turn for pair in self.examples for turn in zip(("user", "assistant"), pair, strict=True)]
        return [
            {"role": role, "content": text}
            for role, text in [("system", self.instruction), *turns, ("user", self.text)]
        ]


class Reply(NamedTuple):
    text: str
    cut_off: bool = False


class LanguageModel(Protocol):
    @property
    def name(self) -> str: ...

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding, timeout: float) -> list[list[Reply]]:
        """Each prompt's candidates. It should give up after `timeout` seconds; nobody waits for it longer."""
