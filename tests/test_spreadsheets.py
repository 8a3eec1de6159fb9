import re

from hypothesis import given
from hypothesis import strategies as st

from parcelscope.spreadsheets import escape_formula, unescape_formula

AWKWARD = st.text("=+-@'\";\t\n a1\uff1d", max_size=8)


@given(AWKWARD)
def test_escaping_can_be_undone(text):
    assert unescape_formula(escape_formula(text)) == text


@given(AWKWARD)
def test_no_cell_starts_a_formula_however_the_line_is_split(text):
    for cell in re.split("[;\t\n]", escape_formula(text)):
        assert not cell.lstrip(' "').startswith(("=", "+", "-", "@", "\uff1d"))
