"""A real PostgreSQL server in a temporary folder, on a free loopback port. Tests and benchmarks share it."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

INITDB = shutil.which("initdb") or max(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)


@contextmanager
def postgres():
    """Gives its SQLAlchemy URL, which holds a password. It refuses to run as root, so root runs it as nobody."""
    user, password = "nobody" if os.geteuid() == 0 else None, f"secret{secrets.token_hex(8)}"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Not under TMPDIR, which another user may be unable to enter.
    with tempfile.TemporaryDirectory(prefix="liftplan-postgres-", dir="/tmp") as folder:

        def run(program, *arguments):
            command = [Path(INITDB).with_name(program), "-D", f"{folder}/data", *arguments]
            done = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr

        Path(folder, "password").write_text(password)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run("initdb", "-U", "owner", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "-l", "log", "-o", settings, "--wait", "start")
        try:
            yield f"postgresql://owner:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "--wait", "stop")
