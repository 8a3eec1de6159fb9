"""An OpenAI-compatible server that the user names, such as llama.cpp or Ollama. Only text is sent."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx2
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from parcelscope.record import Decoding
from parcelscope.report.llm.model import GenerationError, Prompt, Reply

MAX_REPLY_BYTES = 1_000_000
MAX_REASON_CHARACTERS = 300

# A reasoning model thinks before it answers, and that counts against `max_tokens`. Ollama turns thinking off by the
# first field, and llama.cpp and vLLM by the second. A model that cannot stop thinking needs the extra tokens.
NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
THINKING_TOKENS = 2048
THOUGHTS = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)  # some servers leave them in the answer


class _Choice(BaseModel):
    content: str | None = Field(default=None, validation_alias=AliasPath("message", "content"))
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Refusal(BaseModel):
    reason: str = Field(validation_alias=AliasChoices(AliasPath("error", "message"), "error", "message", "detail"))


@dataclass(frozen=True)
class ServerModel:
    """A model on a server. `url` is the API's base, such as `http://localhost:11434/v1`.

    Neither the address nor the key is written to a record. Raises `GenerationError` if `url` is not HTTP or HTTPS.
    """

    name: str
    url: str = field(repr=False)
    api_key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise GenerationError("the server's address must start with http:// or https://")

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding, timeout: float) -> list[list[Reply]]:
        """Each candidate is a request with its own seed, because not every server supports `n`."""
        draws = range(decoding.candidates if decoding.temperature else 1)
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        try:
            with httpx2.Client(base_url=self.url, headers=headers) as client:
                session = _Session(self, client, decoding, deadline=time.monotonic() + timeout)
                return [[session.ask(prompt, draw) for draw in draws] for prompt in prompts]
        except httpx2.TimeoutException as error:
            raise GenerationError(f"no answer within {timeout:g} s") from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise GenerationError(f"the server cannot be reached ({type(error).__name__})") from error
        except ValidationError as error:
            raise GenerationError("the server's reply is not a chat completion") from error


@dataclass
class _Session:
    """The requests for one report. Strict servers refuse unknown fields, so `NO_THINKING` is sent only when needed."""

    model: ServerModel
    client: httpx2.Client
    decoding: Decoding
    deadline: float
    model_thinks: bool = False

    def ask(self, prompt: Prompt, draw: int) -> Reply:
        request: dict[str, Any] = {
            "model": self.model.name,
            "messages": prompt.messages,
            "temperature": self.decoding.temperature,
            "seed": self.decoding.seed + draw,
            "max_tokens": self.decoding.max_tokens,
        }
        if self.model_thinks:
            request |= {**NO_THINKING, "max_tokens": self.decoding.max_tokens + THINKING_TOKENS}
        choice = _Completion.model_validate_json(self._post(request)).choices[0]
        answer, cut_off = THOUGHTS.sub("", choice.content or "").strip(), choice.finish_reason == "length"
        if answer or not cut_off:
            return Reply(answer, cut_off)
        if self.model_thinks:
            raise GenerationError(
                f"the model spent all {request['max_tokens']} tokens on reasoning, and gave no answer; "
                "choose a model whose reasoning can be turned off"
            )
        self.model_thinks = True
        return self.ask(prompt, draw)

    def _post(self, request: dict[str, Any]) -> bytes:
        body = b""
        with self.client.stream("POST", "chat/completions", json=request, timeout=self._seconds_left()) as response:
            for chunk in response.iter_bytes():
                self._seconds_left()
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise GenerationError(f"the server's reply is over the limit of {MAX_REPLY_BYTES:,} bytes")
        if response.is_success:
            return body
        status = f"the server answered {response.status_code} {response.reason_phrase}"
        if response.status_code == httpx2.codes.UNAUTHORIZED:  # its reason may quote a part of the key
            raise GenerationError(f"{status}; check the key")
        reason = self._reason(body)
        raise GenerationError(f"{status}: {reason}" if reason else status)

    def _reason(self, body: bytes) -> str:
        """Why the server refused, with no key or address in it. Empty if the body is no error message in JSON."""
        try:
            reason = _Refusal.model_validate_json(body).reason
        except ValidationError:
            return ""
        for secret in filter(None, (self.model.api_key, self.model.url)):
            reason = reason.replace(secret, "...")
        return " ".join(reason.split())[:MAX_REASON_CHARACTERS].rstrip(".")

    def _seconds_left(self) -> float:
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            raise httpx2.TimeoutException("the deadline has passed")
        return seconds
