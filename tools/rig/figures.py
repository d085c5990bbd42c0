"""The figures that the differential tests print, and docs/accuracy.md quotes."""

from collections.abc import Iterable, Mapping


def tally(findings_of_each_job: Iterable[Iterable[Mapping[str, str]]]) -> str:
    """Counts each job once: as refused if it has an error, and otherwise as warned of or passed."""
    severities = [{finding["severity"] for finding in findings} for findings in findings_of_each_job]
    refused = sum("error" in each for each in severities)
    passed = severities.count(set())
    return f"{refused} refused, {len(severities) - refused - passed} only warned of, {passed} passed"
