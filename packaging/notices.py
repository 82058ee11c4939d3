"""Prints the licences of all that is built into Greyscope. Run it from the repository's root.

Its argument is the target's name, if that is not this machine.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def cargo(arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments.split(), "--locked"], text=True)


def licence_texts(folder: Path) -> list[str]:
    # Fonts have licences of their own, beside them, and so has the C code that a crate holds in a folder.
    files = [path for path in [*folder.glob("*"), *folder.glob("*/*")] if LICENCE_FILE.match(path.name)]
    files += folder.glob("fonts/*.txt")
    return [path.read_text(errors="replace").strip() for path in sorted(set(files)) if path.is_file()]


def main() -> None:
    target = sys.argv[1] if len(sys.argv) > 1 else "host-tuple"
    tree = cargo(f"tree --edges normal,no-proc-macro --prefix none --target {target}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    print("Greyscope includes these libraries. The texts that come with them follow the list.\n")
    users: defaultdict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo(f"metadata --format-version 1 --filter-platform {target}"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            credit = ", ".join([*crate["authors"], *filter(None, [crate["repository"]])])
            print(f"{crate['name']} {crate['version']}: {crate['license']}. {credit}")
            for text in licence_texts(Path(crate["manifest_path"]).parent):
                users[text].append(crate["name"])
    for text, names in users.items():
        print(f"\n{'=' * 79}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main()
