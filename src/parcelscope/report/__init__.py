"""What a person reads. Pictures and pages are in `overlay`, `pages` and `folder`, which load only when asked for."""

from parcelscope.report.template import template_report

__all__ = ["template_report"]
