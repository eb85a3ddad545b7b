"""``analysis.record`` takes its options as ``**options``, so its signature cannot list them."""

import inspect
import re

import analysis
from analysis.recording.options import RecordingOptions


def test_the_docstring_of_record_explains_every_option_and_every_choice():
    arguments = inspect.getdoc(analysis.record).split("Args:\n")[1].split("\n\n")[0]
    explained = dict(re.findall(r"(?m)^    (\w+): (.*(?:\n        .*)*)", arguments))
    options = RecordingOptions.fields()
    assert set(explained) == {"model", "source", "layers", *(field.name for field in options)}
    for field in options:
        for choice in field.option.choices or ():
            assert f'"{choice}"' in explained[field.name]
