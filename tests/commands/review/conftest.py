import json

import pytest
import yaml

from tests.commands.review.inputs import BASE


@pytest.fixture
def review(tmp_path, warmfleet):
    """Runs the command on two stacks, each as settings, as text or missing, and gives its status and output."""

    def run(old, new, preview=None, projects=(None, None)):
        files = [tmp_path / "before" / "old.yaml", tmp_path / "Pulumi.dev.yaml"]
        files[0].parent.mkdir(exist_ok=True)
        for file, project in zip(files, projects, strict=True):
            if project:
                file.with_name("Pulumi.yaml").write_text(yaml.safe_dump({"name": "warmfleet"} | project))
        for file, stack in zip(files, (old, new), strict=True):
            if isinstance(stack, dict):
                config = BASE | {key if ":" in key else f"warmfleet:{key}": value for key, value in stack.items()}
                stack = yaml.safe_dump({"config": config})
            if stack is not None:
                file.write_text(stack)
        if preview is not None:
            (tmp_path / "preview.json").write_text(preview if isinstance(preview, str) else json.dumps(preview))
            files += ["--preview", tmp_path / "preview.json"]
        return warmfleet("review", *files)[:2]

    return run
