"""Fluent drafts from a language model. They are written after the recommendation, and cannot change or delay it."""

from parcelscope.report.llm.model import DEFAULT_MODEL, GenerationError, LanguageModel, Prompt, Reply
from parcelscope.report.llm.writer import Writer

__all__ = ["DEFAULT_MODEL", "GenerationError", "LanguageModel", "Prompt", "Reply", "Writer"]
