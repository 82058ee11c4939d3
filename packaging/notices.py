"""Prints the licences of all that is built into Greyscope. Run it from the repository's root."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def cargo(arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments.split(), "--locked"], text=True)


def licence_texts(folder: Path) -> list[str]:
    # Fonts have licences of their own, beside them.
    files = [path for path in folder.iterdir() if LICENCE_FILE.match(path.name)] + list(folder.glob("fonts/*.txt"))
    return [path.read_text(errors="replace").strip() for path in sorted(files) if path.is_file()]


def main() -> None:
    linked = {tuple(line.split()[:2]) for line in cargo("tree --edges normal,no-proc-macro --prefix none").splitlines()}
    print("Greyscope includes these libraries. The texts that come with them follow the list.\n")
    users: defaultdict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata --format-version 1 --filter-platform host-tuple"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            credit = ", ".join([*crate["authors"], *filter(None, [crate["repository"]])])
            print(f"{crate['name']} {crate['version']}: {crate['license']}. {credit}")
            for text in licence_texts(Path(crate["manifest_path"]).parent):
                users[text].append(crate["name"])
    for text, names in users.items():
        print(f"\n{'=' * 79}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main()
