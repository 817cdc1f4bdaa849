"""Celery, with the server as both its broker and its store of results."""

from celery import Celery, chord
from celery.contrib.testing.worker import start_worker


def test_tasks_run_and_return_their_results(server):
    url = f"redis://127.0.0.1:{server.port}"
    with Celery(broker=url, backend=url) as app:

        @app.task
        def double(number):
            return 2 * number

        @app.task
        def total(numbers):
            return sum(numbers)

        with start_worker(app, perform_ping_check=False):
            assert double.delay(21).get(timeout=30) == 42
            assert chord(double.s(number) for number in range(4))(total.s()).get(timeout=30) == 12
