"""An OpenAI-compatible server that the user names, such as llama.cpp or Ollama. Only text is sent."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import httpx2
from pydantic import BaseModel, Field, ValidationError

from parcelscope.record import Decoding
from parcelscope.report.llm.model import GenerationError, Prompt, Reply

MAX_REPLY_BYTES = 1_000_000


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


@dataclass(frozen=True)
class ServerModel:
    """`url` is the API's base, such as `http://localhost:11434/v1`. Neither it nor the key enters a record."""

    name: str
    url: str = field(repr=False)
    api_key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise GenerationError("the server's address must start with http:// or https://")

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding, timeout: float) -> list[list[Reply]]:
        """One request a candidate, each with its own seed: not every server honours `n`."""
        deadline = time.monotonic() + timeout
        draws = range(decoding.candidates if decoding.temperature else 1)
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        try:
            with httpx2.Client(base_url=self.url, headers=headers) as client:
                return [[self._ask(client, prompt, decoding, draw, deadline) for draw in draws] for prompt in prompts]
        except httpx2.TimeoutException as error:
            raise GenerationError(f"no answer within {timeout:g} s") from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise GenerationError(f"the server cannot be reached ({type(error).__name__})") from error
        except ValidationError as error:
            raise GenerationError("the server's reply is not a chat completion") from error

    def _ask(self, client: httpx2.Client, prompt: Prompt, decoding: Decoding, draw: int, deadline: float) -> Reply:
        request = {
            "model": self.name,
            "messages": prompt.messages,
            "temperature": decoding.temperature,
            "seed": decoding.seed + draw,
            "max_tokens": decoding.max_tokens,
        }
        body = b""
        with client.stream("POST", "chat/completions", json=request, timeout=_left(deadline)) as response:
            if not response.is_success:
                raise GenerationError(f"the server answered {response.status_code} {response.reason_phrase}")
            for chunk in response.iter_bytes():
                _left(deadline)
                if len(body := body + chunk) > MAX_REPLY_BYTES:
                    raise GenerationError(f"the server's reply is over the limit of {MAX_REPLY_BYTES:,} bytes")
        choice = _Completion.model_validate_json(body).choices[0]
        return Reply(choice.message.content or "", cut_off=choice.finish_reason == "length")


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise httpx2.TimeoutException("the deadline has passed")
    return seconds
