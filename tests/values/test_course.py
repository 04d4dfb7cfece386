"""Every lesson of docs/course runs, and its check fails when one of its key lines is broken."""

import contextlib
import random
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts" / "course_pictures.py"))
LESSONS = {lesson.stem: lesson for lesson in SCRIPT["LESSONS"]}
# Mistakes that students make: the lesson's text, and what to put in its place.
MISTAKES = {
    "01-picture": [("HEIGHT / 2 - row", "row - HEIGHT / 2"), ("1 / 2.4", "1 / 2.2")],
    "02-sphere": [("sphere.radius**2", "sphere.radius")],
    "03-closest-hit": [("closest, t_max = hit, hit.t", "closest = hit")],
    "04-normals": [("(hit.normal + 1) / 2", "abs(hit.normal)")],
    "05-antialiasing": [("column + x, row + y", "column + 0.5, row + 0.5")],
    "06-light": [(" and not in_shadow", ""), ("distance**2", "distance"), ("top, 0.5", "top, 0")],
    "07-triangles": [("in self.edges:", "in self.edges[:2]:")],
    "08-phong": [("mirrored.dot(to_light)", "hit.normal.dot(to_light)")],
    "09-mirrors": [(".reflect(hit.normal)", " * -1"), ("bounces == 0", "bounces < 0")],
    "10-refraction": [
        ("1 / ior if hit.front_face else ior", "1 / ior"),
        ("(s * s + p * p) / 2", "0.04 + 0.96 * (1 - min(cos_in, cos_out)) ** 5"),
    ],
    "11-diffuse": [("hit.normal + random_unit_vector()", "2 * hit.normal + random_unit_vector()")],
    "12-lens": [("APERTURE / 2 *", "APERTURE *"), ("target - start", "ray.direction")],
    "13-larger-scenes": [
        ("atan2(n.x, n.z)", "atan2(n.z, n.x)"),
        ("(leave.t - enter.t)", "leave.t"),
        ("(i + 0.5) / frames", "0.5"),
    ],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs code in the state that the lessons before a given one leave behind."""
    folder, names, states = tmp_path_factory.mktemp("course"), {}, [({}, random.getstate())]

    def run(lesson, code):
        index = list(LESSONS).index(lesson)
        while len(states) <= index:
            earlier = list(LESSONS)[len(states) - 1]
            run(earlier, SCRIPT["code_of"](LESSONS[earlier]))
        # Functions keep hold of the dictionary that they were defined in, so it is reused.
        names.clear()
        names.update(states[index][0])
        random.setstate(states[index][1])
        with contextlib.chdir(folder):
            exec(compile(code, lesson, "exec"), names)  # noqa: S102
        if len(states) == index + 1 and code == SCRIPT["code_of"](LESSONS[lesson]):
            states.append((dict(names), random.getstate()))

    return run


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_passes_its_check_and_a_mistake_fails_it(lesson, run):
    code = SCRIPT["code_of"](LESSONS[lesson])
    run(lesson, code)
    for right, wrong in MISTAKES[lesson]:
        assert code.count(right) == 1
        with pytest.raises(AssertionError):
            run(lesson, code.replace(right, wrong))


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_is_listed_and_its_picture_and_links_exist(lesson):
    assert f"(course/{lesson}.md)" in (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    text = SCRIPT["BLOCK"].sub("", LESSONS[lesson].read_text(encoding="utf-8"))
    targets = re.findall(r"\]\(([^)]+)\)", text)
    assert f"images/{lesson}.jpg" in targets
    assert [name for name in targets if not (LESSONS[lesson].parent / name).exists()] == []
