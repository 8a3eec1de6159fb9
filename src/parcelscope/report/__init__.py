"""What a person reads. The checker, language models, pictures and pages are in modules that load when asked for."""

from parcelscope.report.template import template_report

__all__ = ["template_report"]
