import csv
import io
from types import SimpleNamespace

import numpy as np

from analysis.results.tables import write_table


def test_awkward_text_and_every_kind_of_number_read_back():
    texts = ["a,b", 'say "%s"', "a\rb", "a\nb", "", "=1+1"]
    values = np.float32([0.1, -1e-30, np.nan, np.inf, 16_777_216, 1 / 3])
    block = {"a,%d": texts, "single": values, "double": 0.1, ("x", "y"): np.eye(6, 2, dtype=bool)}
    result = SimpleNamespace(attrs={"weights": "50%, mine", "format_version": 2})
    write_table(file := io.BytesIO(), result, lambda _: [block])
    rows = list(csv.DictReader(io.StringIO(file.getvalue().decode(), newline="")))
    assert [row["a,%d"] for row in rows] == [*texts[:-1], "'=1+1"]
    np.testing.assert_array_equal(np.float32([row["single"] for row in rows]), values)
    assert list(rows[1].values())[2:] == ["0.1", "False", "True", "50%, mine", "2"]
