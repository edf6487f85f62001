from cellnoise.report.content import rounded


def test_counts_in_a_sentence_have_no_exponent():
    assert list(map(rounded, [0.01234, 999.4, 999.9, 12345])) == ["0.0123", "999", "1,000", "12,300"]
