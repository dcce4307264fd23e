"""A throwaway PostgreSQL. `python tests/postgres.py COMMAND...` runs a command beside one."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from glob import glob
from pathlib import Path

VARIABLE = "TEST_POSTGRES_URL"


def programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def cluster():
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        password, port = os.urandom(12).hex(), free_port()
        Path(folder, "password").write_text(password)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs() / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "test", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        options = f"-p {port} -h 127.0.0.1 -k '' -N 200"
        run("pg_ctl", "--options", options, "--log", "log", "start")
        try:
            yield f"postgresql://test:{password}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "--mode", "immediate", "stop")


if __name__ == "__main__":
    with cluster() as url:
        sys.exit(subprocess.run(sys.argv[1:], env={**os.environ, VARIABLE: url}).returncode)
