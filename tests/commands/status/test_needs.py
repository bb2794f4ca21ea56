"""Whether the objects that jobs need are there."""


def test_a_role_that_has_lost_a_verb_is_unhealthy(mock, status):
    mock.served["roles"][0]["rules"] = [{"resources": ["*"], "verbs": ["get", "list", "watch", "delete"]}]
    code, text = status()
    assert code == 1
    assert "does not let the manager create pods, so its jobs cannot run." in text


def test_a_kind_that_cannot_be_listed_is_said_to_be_unseen(mock, status):
    mock.served["roles"] = 403
    code, text = status()
    assert code == 0
    assert "Unseen whether each Role that jobs need exists" in text
    assert text.endswith("Healthy, as far as can be seen.")
