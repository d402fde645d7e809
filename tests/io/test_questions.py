"""Errors that an option resolves offer that option as data."""

import io

import pandas as pd
import pytest
from support.reading import list_pairs, read_sample

from tieform.io.inputs import AmbiguousInputError


def list_readings(content, **options):
    with pytest.raises(AmbiguousInputError) as caught:
        read_sample(content, **options)
    assert "--" not in caught.value.cause
    return list(caught.value.readings.values())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("source,target,date\na,b,01/02/2024\n", [{"dates": "dmy"}, {"dates": "mdy"}]),
        ("source,target,date\na,b,01/02/24\n", [{"dates": "dmy"}, {"dates": "mdy"}]),
        ('source,target,weight\na,b,"1,234"\n', [{"decimal": "."}, {"decimal": ","}]),
        ("source,target,time\na,b,1\nb,c,\n", [{"time": "none"}]),
        ("source,target,time\na,b,1\nb,c,soon\n", [{"time": "none"}]),
        ("source,target,start,end\na,b,5,2\n", [{"end": "none"}]),
        ("source,target\na,b\nb,\n", [{"missing": [""]}]),
        ("source,target\na,b\nb,#NAME?\n", [{"missing": ["none"]}]),
    ],
)
def test_each_offered_reading_resolves_the_error(content, expected):
    assert list_readings(content) == expected
    for options in expected:
        assert list_pairs(read_sample(content, **options))[0] == ("a", "b")


def test_unknown_ends_are_asked_one_at_a_time():
    content = "room,giver,taker,note\n1,a,b,red\n2,b,c,blue\n"
    assert {"source": "giver"} in list_readings(content, layout="edges")
    targets = list_readings(content, layout="edges", source="giver")
    assert targets == [{"target": name} for name in ("room", "taker", "note")]


def test_workbook_offers_its_sheets():
    with pd.ExcelWriter(stream := io.BytesIO()) as workbook:
        for sheet, target in (("spring", "b"), ("autumn", "c")):
            ties = pd.DataFrame({"source": ["a"], "target": [target]})
            ties.to_excel(workbook, sheet_name=sheet, index=False)
    assert list_readings(stream.getvalue()) == [{"sheet": "spring"}, {"sheet": "autumn"}]
