"""Installed outside the checkout, from a wheel or from git, warmfleet deploys from a user's own program.

To spare minutes, each new environment borrows the dependencies of the running one. One test checks that the package
declares them.
"""

import ast
import json
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sandbox import Sandbox, policy, secret
from tests.checkout import ROOT, clean_clone
from warmfleet.cli import COMMANDS

pytestmark = pytest.mark.sandbox

FROM_THE_STACK_FILE = """
from warmfleet.components import RunnerFleet

fleet = RunnerFleet("ci")
"""
FROM_CODE = f"""
from warmfleet.components import RunnerFleet, RunnerFleetArgs

settings = {{
    "gitlabUrl": "https://gitlab.example.com",
    "runners": {{"linux": {{"warm": {{"policies": [{policy(2)}]}}}}}},
}}
fleet = RunnerFleet("ci", RunnerFleetArgs(settings, {{"linux": pulumi.Config().require_secret("token")}}))
"""
GOOGLE = {"gcp:project": "example-ci", "gcp:region": "us-central1"}
PROGRAMS = {
    "wheel": (
        FROM_THE_STACK_FILE,
        {
            "warmfleet:gitlabUrl": "https://gitlab.example.com",
            "warmfleet:runners": {"linux": {"warm": {"policies": [policy(2)]}}},
        },
    ),
    "git": (FROM_CODE, {"acme:token": secret("glrt-from-their-own-key")}),
}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = clean_clone(tmp_path_factory.mktemp("clone"))
    subprocess.run([sys.executable, "-m", "compileall", "-q", "components", "warmfleet"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module", params=PROGRAMS)
def way(request):
    return request.param


@pytest.fixture(scope="module")
def environment(way, clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp(way)
    source = f"git+{clone.as_uri()}"
    if way == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, clone], check=True)
        (source,) = folder.glob("*.whl")
    venv.create(folder / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv" / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-compile", source], cwd=folder, check=True)
    (site_packages(folder / "venv") / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv"


def site_packages(environment):
    return next(environment.glob("lib/python*/site-packages"))


def installed(environment):
    return next(iter(metadata.distributions(name="warmfleet", path=[str(site_packages(environment))])))


def test_it_ships_one_typed_package_and_nothing_else(environment):
    shipped = {str(file) for file in installed(environment).files if ".dist-info" not in str(file)}
    source = {f"warmfleet/{file.relative_to(ROOT)}" for file in ROOT.glob("components/**/*.py")}
    source |= {str(file.relative_to(ROOT)) for file in ROOT.glob("warmfleet/**/*.py")}
    assert shipped == {*source, "warmfleet/machines/prices.csv", "warmfleet/py.typed", "../../../bin/warmfleet"}


def test_it_declares_each_library_that_it_imports(environment):
    imported = set()
    for file in site_packages(environment).glob("warmfleet/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {each.name.partition(".")[0] for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    declared = {canonicalize_name(Requirement(line).name) for line in installed(environment).requires}
    declared |= {"pydantic-core"}  # pydantic pins it, and exposes it
    providers = metadata.packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"warmfleet"}
    assert {name for name in libraries if not declared & set(map(canonicalize_name, providers.get(name, ())))} == set()


def test_the_command_works(environment, tmp_path):
    def warmfleet(*arguments):
        return subprocess.check_output([environment / "bin" / "warmfleet", *arguments], cwd=tmp_path, text=True)

    assert all(name in warmfleet("--help") for name in COMMANDS)
    assert "arm64" in json.loads(warmfleet("plan", ROOT / "examples" / "company.yaml", "--json"))["runners"]


def test_it_deploys_from_a_program_that_has_its_own_components(way, environment, tmp_path):
    program, config = PROGRAMS[way]
    (tmp_path / "Pulumi.yaml").write_text("name: acme\nruntime: python\n")
    (tmp_path / "components").mkdir()
    (tmp_path / "components" / "__init__.py").write_text("OWNER = 'acme'\n")
    exports = "pulumi.export('from', [components.OWNER, warmfleet.__file__, fleet.outputs['fleetId']])\n"
    (tmp_path / "__main__.py").write_text(f"import components, pulumi, warmfleet\n{program}{exports}")

    with Sandbox(GOOGLE | config, program=tmp_path, venv=environment, add_secrets=way == "wheel") as sandbox:
        sandbox.up()
        owner, package, fleet_id = sandbox.outputs()["from"]
        assert (owner, fleet_id) == ("acme", sandbox.namespace())
        assert Path(package).is_relative_to(environment)
        assert len(sandbox.wait_for_slots("linux", 2)) == 2
        assert "glrt-" not in json.dumps(sandbox.resources())
