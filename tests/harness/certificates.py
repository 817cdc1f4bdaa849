"""Certificates for tests, made by the openssl program."""

import subprocess
from pathlib import Path


def make_certificate(folder: Path, name: str, authority: str | None = None, password: str | None = None) -> None:
    """Writes `name`.crt and `name`.key for that common name. Without an authority in the folder, it is one itself."""
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2 -subj /CN={name}".split()
    command += ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    command += ["-passout", f"pass:{password}"] if password else ["-noenc"]
    if authority:
        command += ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
