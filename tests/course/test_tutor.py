from pathlib import Path

from dltlab.course.course import Course
from dltlab.course.tutor import Tutor

COURSE = Path(__file__).parents[1] / "ui/walk_course"


def test_a_lesson_gets_the_data_of_one_that_it_builds_on_and_the_learner_has_edited(lab):
    tutor = Tutor(lab, Course.of(lab, COURSE), None, print, print)
    tutor.open(tutor.lesson(1))
    source, data = lab.root / "shop/orders.sql", lab.root / "Volumes/walk/shop/files/1.csv"
    own = source.read_text().replace("n > 5", "n >= 1")
    source.write_text(own)
    data.unlink()

    tutor.open(tutor.lesson(2))

    assert (data.read_text(), source.read_text()) == ("n\n1\n10\n", own)
