def test_a_new_course_verifies_and_a_lab_remembers_it(project):
    assert project.cli("course", "new", "mine").status == 0
    assert project.cli("course", "new", "mine").status == 2
    lesson = project.folder / "mine/01-first-table/lesson.toml"
    lesson.write_text(
        lesson.read_text().replace('fails_with = "a total of zero"', 'fails_with = "other words"')
    )

    ran = project.cli("course", "verify", "mine")
    assert (ran.status, ran.out.count("✓"), ran.out.count("✗")) == (1, 3, 1)
    assert "should get 'other words'" in ran.text

    project.cli("lesson", "1", "--course", "mine")
    assert "First table" in project.cli("status").text
    assert (project.lab.volumes / "my_course/orders/inbox/orders.csv").exists()


def test_a_mistake_in_a_lesson_is_named(project):
    project.cli("course", "new", "mine")
    lesson = project.folder / "mine/01-first-table/lesson.toml"
    lesson.write_text(lesson.read_text().replace('folder = "orders"', 'folder = "../orders"'))
    ran = project.cli("lesson", "--course", "mine")
    assert (ran.status, "`folder`" in ran.text) == (2, True)
