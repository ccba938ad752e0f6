# The page of a comparison.

GENERATED += build/gen/web/diff.css.bytes
