ENTRY = """
[[runners]]
name = "{name}"
url = "https://gitlab.example.com"
output_limit = 9000
[runners.kubernetes]
image = "node:22"
cpu_request = "{cpu}"
memory_request = "3Gi"
cap_add = ["SYS_ADMIN"]
node_selector = {{role = "ci", size = "{name}"}}
pod_labels = {{team = "web", runner = "{name}"}}
"""


def test_what_all_runners_share_is_written_once_and_changes_none_of_them(move):
    entries = {"small": ENTRY.format(name="small", cpu=1), "large": ENTRY.format(name="large", cpu=2)}
    moved = move("".join(entries.values()))
    for shared in ("node:22", "3Gi", "output_limit", "web"):
        assert moved.text.count(shared) == 1
    assert moved.config["warmfleet:runners"]["large"]["nodeSelector"] == {"role": "ci", "size": "large"}
    assert moved.report.count("[host-access]") == 1
    for name, entry in entries.items():
        alone = move(entry)
        assert "runnerDefaults" not in alone.text
        assert moved.entries[name] == alone.entry
