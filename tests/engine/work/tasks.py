import os
import resource
import signal
import subprocess
import sys
import time

from engine import InputError, progress


def double(_, value):
    print("libraries print")
    return 2 * value


def spin(_):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    while True:
        progress.report(0.5, f"{os.getpid()} {child.pid}")
        time.sleep(0.05)


def hog(campaign):
    with campaign.workspace.write():
        campaign.set_money(margin=5)
        spin(campaign)


def refuse(_):
    raise InputError("No such column.")


def crash(_, value):
    raise KeyError(value)


def die(_):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), signal.SIGSEGV)


def load(_, library):
    sys.modules.setdefault(library, sys)
    return [os.getpid(), [name for name in ("torch", "xgboost") if name in sys.modules]]
