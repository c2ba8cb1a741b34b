"""Whether a result may rest on made-up baby names."""

from collections.abc import Iterable
from contextlib import suppress

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace
from dltlab.course.course import Course
from dltlab.course.lesson_data import has_practice_data
from dltlab.errors import DltlabError


def may_be_practice_data(lab: Lab, namespaces: Iterable[Namespace] | None = None) -> bool:
    """For a result from these schemas, or from any."""
    if not has_practice_data(lab):
        return False
    with suppress(DltlabError):  # without the course, any schema may
        lessons = Course.of(lab).lessons
        affected = {lesson.volume.namespace for lesson in lessons if lesson.plan.uses_download}
        return namespaces is None or not affected.isdisjoint(namespaces)
    return True
