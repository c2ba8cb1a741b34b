"""Whether a lab's progress has reached its live class."""

from dltlab.catalog.lab import Lab
from dltlab.cli import terminal
from dltlab.course.membership import MembershipFile


def show_delivery(lab: Lab) -> dict[str, object] | None:
    """Returns the same for `--json`. None if the lab is in no class."""
    delivery = MembershipFile(lab).delivery()
    if delivery is None or delivery.state == "left":
        return None
    membership = delivery.membership
    place = f"the class at {membership.address}"
    who = f"{membership.name} ({delivery.tag})" if delivery.tag else membership.name
    joined = f"You are in {place} as {who}. Your latest progress has"
    said = {
        "arrived": f"{joined} arrived.",
        "waiting": f"{joined} not arrived yet. The lab keeps trying to send it.",
        "leaving": f"You have left {place}, which is told as soon as it answers.",
        "paused": f"Nothing is sent to {place}: {membership.name} joined it before this lab was "
        "copied or handed on. To take part, run the `dltlab class join` command that your "
        "instructor shows.",
    }[delivery.state]
    trouble = membership.trouble if delivery.is_joined else None
    is_well = delivery.state == "arrived" and not trouble
    terminal.say(f"{said} {trouble or ''}".strip(), "" if is_well else "yellow")
    return {
        "address": membership.address,
        "name": membership.name,
        "tag": delivery.tag,
        "state": delivery.state,
        "arrived": delivery.state == "arrived",
        "arrived_at": membership.arrived_at and membership.arrived_at.isoformat(),
        "trouble": trouble,
    }
