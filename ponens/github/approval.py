"""Whether someone has approved a pull request, so that its waivers count."""

from urllib.parse import quote

import msgspec

from ponens.github.api import Api, Refused, persist
from ponens.github.job import PullRequest, User

_DECISIONS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


class _Review(msgspec.Struct):
    state: str
    user: User | None = None
    commit_id: str | None = None


class _Access(msgspec.Struct):
    permission: str
    """Maintainers read as `write`, and custom roles as the role that they extend."""


def _can_write(api: Api, login: str) -> bool:
    try:
        access = api.call("GET", f"collaborators/{quote(login, safe='')}/permission", _Access)
    except Refused as refusal:
        if refusal.status == 404:
            return False
        raise
    return access.permission in ("admin", "write")


def _approver(api: Api, pull: PullRequest) -> str | None:
    # Reviews come oldest first, and a mere comment leaves its writer's earlier decision standing.
    reviews = api.pages(f"pulls/{pull.number}/reviews", list[_Review])
    latest = {review.user.login: review for review in reviews if review.user and review.state in _DECISIONS}
    author = pull.user.login if pull.user else None
    approving = (name for name, one in latest.items() if one.state == "APPROVED" and one.commit_id == pull.head.sha)
    return next((login for login in approving if login != author and _can_write(api, login)), None)


def approver(api: Api, pull: PullRequest) -> str | None:
    """Someone with write access, other than the author, whose approval of the head commit stands. Raises Trouble."""
    return persist(lambda: _approver(api, pull))
