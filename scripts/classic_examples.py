"""Writes each scene of `crt demo` to examples/ as a script that stands alone."""

import inspect
import json
import textwrap
from pathlib import Path

from crt.cli.demos import DEMOS

EXAMPLES = Path(__file__).parents[1] / "examples"
TEMPLATE = '''\
"""{summary}"""
# Generated from crt/cli/demos.py by scripts/classic_examples.py.

{imports}

{body}
image = crt.render({arguments})
image.save("{name}.png")
'''
LONGEST_ARGUMENTS = 100 - len("image = crt.render()")


def script(name: str) -> str:
    """The function's body from its one-line docstring to its `return`, and then a render."""
    demo = DEMOS[name]
    statements = inspect.getsource(demo).split("\n", 2)[2].rpartition("    return ")[0]
    options = (f"{key}={json.dumps(value)}" for key, value in demo()[2].items())
    arguments = ", ".join(["scene", "camera", *options])
    return TEMPLATE.format(
        summary=demo.__doc__,
        imports="import numpy as np\n\nimport crt" if "np." in statements else "import crt",
        body=textwrap.dedent(statements),
        arguments=arguments if len(arguments) <= LONGEST_ARGUMENTS else f"\n    {arguments}\n",
        name=name,
    )


if __name__ == "__main__":
    for name in DEMOS:
        (EXAMPLES / f"{name}.py").write_text(script(name), encoding="utf-8")
