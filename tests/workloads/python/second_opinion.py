"""second_opinion.py [--cprofile]: runs the library's difflib, and may list its dearest functions."""
import cProfile
import difflib
import pstats
import sys


def compare():
    with open(difflib.__file__, encoding="utf-8") as source:
        lines = source.readlines()[:900]
    list(difflib.ndiff(lines, [line.replace("e", "a") for line in lines]))


if sys.argv[1:]:
    profile = cProfile.Profile(builtins=False)  # their time then counts for their callers
    profile.runcall(compare)
    rows = pstats.Stats(profile).stats.items()
    for (file, _, name), _ in sorted(rows, key=lambda row: -row[1][2]):
        if file == difflib.__file__:
            print(name)
else:
    compare()
