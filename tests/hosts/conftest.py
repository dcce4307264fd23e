import pytest
from hosts.users import USERS


@pytest.fixture(autouse=True)
def own_home():
    """Each user has a home and an environment of their own, and this process has none."""


@pytest.fixture
def new_user(tmp_path):
    made = []

    def make(kind):
        made.append(kind(tmp_path))
        return made[-1]

    yield make
    for each in made:
        each.model.shutdown()
        assert "Error" not in (log := each.terragraph("hook", "log")), log


@pytest.fixture(params=USERS, ids=lambda kind: kind.name)
def user(request, new_user):
    user = new_user(request.param)
    user.terragraph("install", user.name)
    user.approve()
    return user
