"""The course's texts: `handouts`, their `keys`, and the `starters` that a lab's student edits."""
