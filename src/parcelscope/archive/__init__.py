"""An archive of photos, inspected on a Ray cluster. docs/archives.md is the manual."""
