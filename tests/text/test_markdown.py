from warmfleet.text import markdown


def test_a_review_is_cut_to_the_size_of_a_note_with_nothing_left_open():
    page = "## a\n\n" + markdown.folded("all", markdown.bullets(["é" * 50] * 20_000))
    short = markdown.cut(page, markdown.NOTE_LIMIT)
    assert 990_000 < len(short.encode()) < 1_000_000
    assert short.endswith("é\n\n</details>\n\n**The rest is left out: it is too long for a GitLab note.**")
