"""A Transformers model on this machine. Needs the `llm` extra."""

import atexit
import threading
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from parcelscope.record import Decoding
from parcelscope.report.checker.lexicon import lexicon
from parcelscope.report.llm.model import DEFAULT_MODEL, GenerationError, Prompt, Reply

EXIT_WAIT = 30
COPY_PENALTY = 1.5  # taken from a token's logit while a reply is still word for word the text that it should reword


class LocalModel:
    """A language model from the Hugging Face hub or from a folder.

    If `constrained`, it can write only words that the checker knows or that are in its prompt. Raises `GenerationError`
    if it cannot be loaded.
    """

    def __init__(self, name: str = DEFAULT_MODEL, *, constrained: bool = True) -> None:
        self.name, self._constrained = name, constrained
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name, padding_side="left")
            self._network: Any = AutoModelForCausalLM.from_pretrained(name, dtype="auto", use_safetensors=True)
        except (OSError, ValueError) as error:
            raise GenerationError(f"the language model {name} cannot be loaded: {error}") from error
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        ends = self._network.generation_config.eos_token_id
        self._ends: list[int] = ends if isinstance(ends, list) else [ends]
        forms = [form for word in lexicon().words for form in (word, word.capitalize(), word.title())]
        self._known = self._tokens(
            [*(f" {form}" for form in forms), *(form for form in forms if form.istitle()), ".", ","]
        )
        self._lock = threading.Lock()  # sampling draws on torch's one global generator
        self._leaving = threading.Event()
        atexit.register(self._leave)

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding, timeout: float) -> list[list[Reply]]:
        with self._lock, torch.inference_mode(), torch.random.fork_rng(devices=[]):
            return self._generate(prompts, decoding, timeout)

    def _leave(self) -> None:
        """At exit, wait for any generation to stop. A thread that is still inside torch would abort the process."""
        self._leaving.set()
        self._lock.acquire(timeout=EXIT_WAIT)

    def _generate(self, prompts: Sequence[Prompt], decoding: Decoding, timeout: float) -> list[list[Reply]]:
        sampling = decoding.temperature > 0
        copies = decoding.candidates if sampling else 1
        chats = [prompt.messages for prompt in prompts]
        torch.manual_seed(decoding.seed)
        batch = self._tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        )
        ids, mask = batch["input_ids"], batch["attention_mask"]
        # Each prompt is read once, and its candidates share the result.
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        memory = self._network.base_model(
            ids[:, :-1], attention_mask=mask[:, :-1], position_ids=positions[:, :-1], use_cache=True
        ).cache
        memory.batch_repeat_interleave(copies)
        written = self._network.generate(
            ids.repeat_interleave(copies, 0),
            attention_mask=mask.repeat_interleave(copies, 0),
            cache=memory,
            logits_processor=[self._constraint(prompts, copies, ids.shape[1])] if self._constrained else [],
            max_new_tokens=decoding.max_tokens,
            max_time=timeout,
            stopping_criteria=[lambda ids, scores: torch.full((len(ids),), self._leaving.is_set())],
            pad_token_id=self._tokenizer.pad_token_id,
            do_sample=sampling,
            **({"temperature": decoding.temperature} if sampling else {}),
        )[:, ids.shape[1] :].tolist()
        replies = [
            Reply(self._tokenizer.decode(row, skip_special_tokens=True), cut_off=set(row).isdisjoint(self._ends))
            for row in written
        ]
        return [replies[start : start + copies] for start in range(0, len(replies), copies)]

    def _tokens(self, texts: list[str]) -> list[int]:
        return sorted({token for row in self._tokenizer(texts, add_special_tokens=False)["input_ids"] for token in row})

    def _constraint(self, prompts: Sequence[Prompt], copies: int, start: int) -> Any:
        """A logits processor: it bans foreign words, leans against a plain copy, and ends a reply that runs on."""
        bias = torch.full((len(prompts), self._network.config.vocab_size), -torch.inf)
        for row, prompt in enumerate(prompts):
            bias[row, self._known + self._ends + self._tokens([prompt.text, f" {prompt.text}"])] = 0
        bias = bias.repeat_interleave(copies, 0)
        sources = self._tokenizer([prompt.text for prompt in prompts], add_special_tokens=False)["input_ids"]
        wording = set(self._known) - set(self._tokens([".", ","]))

        def constrain(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            scores = scores + bias
            for row, reply in enumerate(ids[:, start:].tolist()):
                source = sources[row // copies]
                if len(reply) > len(source) + 8:
                    scores[row, self._ends] = 1e4
                elif len(reply) < len(source) and reply == source[: len(reply)] and source[len(reply)] in wording:
                    scores[row, source[len(reply)]] -= COPY_PENALTY
            return scores

        return constrain
