"""Runs the suites in java/, node/ and go/, each against a new server."""

import pytest


def test_spring_jedis_and_redisson(server, run_suite):
    run_suite(server, "java", "mvn", "--batch-mode", "--quiet", "test", "-Dtest=*Test,!*ClusterTest")


def test_lettuce_in_cluster_mode(cluster_server, run_suite):
    run_suite(cluster_server, "java", "mvn", "--batch-mode", "--quiet", "test", "-Dtest=LettuceClusterTest")


@pytest.mark.parametrize("library", ["bullmq", "ioredis", "node-redis"])
def test_node(server, run_suite, library):
    run_suite(server, "node", "node", "--test", "--test-timeout=60000", f"{library}.test.js")


def test_go_redis(server, run_suite):
    run_suite(server, "go", "go", "test", "-count=1", "-timeout=60s", ".")
