"""What judgement needs from the outside world: the files on disk, git, and the base revision."""
