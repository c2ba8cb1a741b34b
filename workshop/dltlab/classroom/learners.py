"""Which hand-ins are one learner's, and how to tell apart learners who share a name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from dltlab.course.identity import plain_name

if TYPE_CHECKING:
    from dltlab.classroom.hand_in import HandIn

Key = TypeVar("Key")


def newest_of_each(hand_ins: Mapping[Key, "HandIn"]) -> list[Key]:
    """One for each learner. Only hand-ins of an earlier release are ordered by the clock."""
    in_order = sorted(hand_ins, key=lambda key: (hand_ins[key].serial, hand_ins[key].time))
    cloned = _cloned_ids(hand_ins.values())
    newest: dict[object, Key] = {}
    # By a learner's id, the last serial that their lab had before it moved.
    moved_at: dict[str, int] = {}
    upgraded = set()
    for key in in_order:
        each = hand_ins[key]
        needs_name = each.learner_id is None or each.learner_id in cloned
        newest[each.learner_id or each.lab_id, each.name if needs_name else None] = key
        for earlier, serial in each.continues.items():
            moved_at[earlier] = max(serial, moved_at.get(earlier, 0))
        if each.learner_id:
            upgraded.add((each.name, each.lab_id))

    def is_continued(each: "HandIn") -> bool:
        """A lab that has handed in since its supposed move was copied, and is a learner too."""
        if each.learner_id is None:
            return (each.name, each.lab_id) in upgraded
        return each.serial <= moved_at.get(each.learner_id, -1)

    return [key for key in newest.values() if not is_continued(hand_ins[key])]


def _cloned_ids(hand_ins: Iterable["HandIn"]) -> set[str | None]:
    """One lab gives each serial once. Clones of a whole disk share an id, and repeat them."""
    signed = {(each.learner_id, each.serial, each.name) for each in hand_ins}
    uses = Counter((learner_id, serial) for learner_id, serial, _ in signed)
    return {learner_id for (learner_id, _), count in uses.items() if count > 1}


def other_names(hand_in: "HandIn", hand_ins: Iterable["HandIn"]) -> list[str]:
    """Under which that lab has handed in too. Two people may have worked in it as a pair."""
    ids = {hand_in.learner_id, *hand_in.continues} - {None}
    names = {plain_name(each.name): each.name for each in hand_ins if each.learner_id in ids}
    return sorted(name for plain, name in names.items() if plain != plain_name(hand_in.name))


def shared_names(hand_ins: Iterable["HandIn"]) -> set[str]:
    """Those that could be taken for another learner's, and so are shown with their tag."""
    names = [each.name for each in hand_ins]
    bearers = Counter(map(plain_name, names))
    return {name for name in names if bearers[plain_name(name)] > 1}
