def test_the_list_of_commands_cuts_no_summary_short(warmfleet, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listed = warmfleet("--help")[1].partition("Commands:")[2]
    assert "status" in listed
    assert "..." not in listed
