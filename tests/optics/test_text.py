"""A file's text is the same in every documented encoding, however short or odd it is."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outcouple.workflow.optical_data.dispersion import read_dispersion
from outcouple.workflow.readers.text import DataError, read_text


def read(folder, data):
    (folder / "text").write_bytes(data)
    return read_text(folder / "text")


@settings(derandomize=True, deadline=None)
@given(
    st.text(st.characters(categories=["L", "N", "P", "S", "Z"]) | st.sampled_from("µ°ÅÃé光\r\n")),
    st.sampled_from([("", "utf-8"), *(("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be"))]),
)
def test_unicode(tmp_path_factory, text, form):
    mark, encoding = form
    assert read(tmp_path_factory.getbasetemp(), (mark + text).encode(encoding)) == text


@pytest.mark.parametrize("text", ["µ", "°", "Å", "L (µm)", "Étude à 30°", "1 2\n" * 999 + "é"], ids=range(6))
def test_windows_1252(tmp_path, text):
    assert read(tmp_path, text.encode("cp1252")) == text


def test_a_table_in_utf16_without_its_mark_is_refused(tmp_path):
    (tmp_path / "nk.csv").write_bytes("nm,n\n400,2.5\n500,2.4\n".encode("utf-16-le"))
    with pytest.raises(DataError, match="Save it as UTF-8"):
        read_dispersion(tmp_path / "nk.csv", None)
