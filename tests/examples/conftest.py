def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=4, help="how many processes the likes example's test kills")
