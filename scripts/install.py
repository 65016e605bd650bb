"""Builds .venv at the tested versions. With `run [ARGUMENTS]`, starts Liftplan as soon as its core is there.

The core is all that the pages and the default model need. The other parts follow while the app is already serving, so
a slow or failing one holds up nothing. Only the standard library is used, as nothing else is installed yet.
"""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import tomllib
import venv
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENV, PINS, PROJECT = ROOT / ".venv", ROOT / "requirements.txt", ROOT / "pyproject.toml"
LARGE = ("pymc-bart", "torch", "torch-geometric")  # only the papers' models use these
CPU_TORCH = "https://download.pytorch.org/whl/cpu"  # on Linux, PyPI's build brings gigabytes of CUDA libraries
NEWS = ("Downloading", "Building wheel for", "Installing collected", "ERROR")  # pip's lines that show progress


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    steps: list[list[str]]  # the arguments of each `pip install`
    shortcuts: list[list[str]] = field(default_factory=list)  # tried first, until one works; none has to

    @property
    def stamp(self) -> Path:
        return ENV / f"installed-{self.name}"

    @property
    def installed(self) -> bool:
        return self.stamp.exists() and self.stamp.read_text() == recipe()


def recipe() -> str:
    return hashlib.sha256(PINS.read_bytes() + PROJECT.read_bytes()).hexdigest()


def parts() -> list[Part]:
    """The core first."""
    project = tomllib.loads(PROJECT.read_text())["project"]
    needs = project["dependencies"] + project["optional-dependencies"]["oidc"]
    core = [need for need in needs if re.split(r"[^\w-]", need)[0] not in LARGE]
    pins = [line for line in PINS.read_text().splitlines() if not line.startswith(("#", "causalml=="))]
    at_hand_or_small = [["--no-deps", "--no-index", "torch"], ["--no-deps", "--index-url", CPU_TORCH, "torch"]]
    no_gpu = sys.platform == "linux" and not shutil.which("nvidia-smi")
    # Without --no-deps, XGBoost would bring an NCCL that only clusters of GPUs use, and that overwrites torch's.
    return [
        Part("core", "Liftplan", [core, ["--no-deps", "--editable", str(ROOT)]]),
        Part("models", "the neural models and BART", [list(LARGE)], at_hand_or_small if no_gpu else []),
        Part("tools", "the benchmarks' peers and the test tools", [["--no-deps", *pins]]),
        Part("causalml", "CausalML's models", [["--no-deps", "causalml"]]),  # last: it may have to be compiled
    ]


class Installer:
    """In the `background` pip runs at low priority, and shows only the lines that say how far it is."""

    def __init__(self, background: bool = False) -> None:
        self.background = background
        self.pip: subprocess.Popen[str] | None = None
        self.stopped = False  # from outside: start nothing more, and say nothing more

    def install(self, part: Part) -> bool:
        if part.installed or self.stopped:
            return part.installed
        print(f"Installing {part.title}...", flush=True)
        any(self._pip(arguments, quiet=True) for arguments in part.shortcuts)
        if worked := all(self._pip(arguments) for arguments in part.steps):
            part.stamp.write_text(recipe())
        if not self.stopped:
            print(f"Installed {part.title}." if worked else f"Could not install {part.title}.", flush=True)
        return worked

    def _pip(self, arguments: list[str], quiet: bool = False) -> bool:
        if self.stopped:
            return False
        command = [ENV / "bin/python", "-m", "pip", "install", "--disable-pip-version-check", "-c", PINS, *arguments]
        output = subprocess.PIPE if self.background else None
        errors = subprocess.DEVNULL if quiet else subprocess.STDOUT
        with subprocess.Popen(command, stdout=output, stderr=errors, text=True) as self.pip:
            if self.pip.stdout:
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, self.pip.pid, 10)
                for line in self.pip.stdout:
                    if line.lstrip().startswith(NEWS):
                        print(f"  {line.strip()[:116]}", flush=True)
        return self.pip.returncode == 0


def serve(arguments: list[str], rest: list[Part]) -> int:
    installer = Installer(background=True)

    def stop(*_: object) -> None:
        installer.stopped = True

    def install_the_rest() -> None:
        if [part for part in rest if not installer.install(part)] and not installer.stopped:
            print("Everything else works. To see pip's reasons in full, run: make setup", flush=True)

    app = subprocess.Popen([ENV / "bin/liftplan", *arguments])
    signal.signal(signal.SIGINT, stop)  # the terminal sends Ctrl-C to the app and pip too
    signal.signal(signal.SIGTERM, lambda *_: app.terminate())
    background = threading.Thread(target=install_the_rest)
    background.start()
    app.wait()
    stop()
    while background.is_alive():
        if installer.pip:
            installer.pip.terminate()
        background.join(0.1)
    return app.returncode


def main(arguments: list[str]) -> int:
    if not (ENV / "bin/pip").exists():
        venv.create(ENV, symlinks=True, with_pip=True)
    core, *rest = parts()
    if arguments[:1] == ["run"]:
        return serve(arguments[1:], rest) if Installer().install(core) else 1
    return 0 if all(Installer().install(part) for part in [core, *rest]) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
