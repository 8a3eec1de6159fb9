"""Reports for people. The checker, language models, pictures and pages are submodules, imported only when needed."""

from parcelscope.report.template import template_report

__all__ = ["template_report"]
