from html.parser import HTMLParser
from pathlib import Path

import pandas as pd

from qlinreg import compare
from tests.problems import load_workload

X, y = load_workload("iris-2")


class ParsedPage(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.urls = []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_report_and_tables_escape_names():
    names = ["<b>x</b> [red]y[/]", "$\\broken{$ \x1b[2J"]
    target = "<script>=1+1</script>"
    result = compare(pd.DataFrame(X, columns=names), pd.Series(y, name=target), methods=["gate"])
    result.report("report.html", ["<i>a note</i>"])
    report = ParsedPage(Path("report.html").read_text())
    for page in (report, ParsedPage(result._repr_html_())):
        assert not page.tags & {"b", "i", "script"}
        assert names[0] in page.text
        assert target in page.text
    assert names[0] in str(result)
    assert "\x1b" not in str(result)
    assert len(report.urls) == 5
    assert all(url.startswith("data:image/svg+xml") for url in report.urls)
    assert all(word in report.text for word in ("clock_0", "qiskit-aer", "SchuldRegressor()"))
