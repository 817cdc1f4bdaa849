"""Runs other programs to their end."""

import subprocess


def run(*command: object, timeout: float = 600, **options) -> str:
    """Returns all that the command printed. If it fails, so does the test, with that output."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    words = [str(word) for word in command]
    result = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", timeout=timeout, **options
    )
    if result.returncode != 0:
        raise AssertionError(f"{' '.join(words)} exited with {result.returncode}:\n{result.stdout[-12000:]}")
    return result.stdout
