"""Times edgewatch beside its floors and peers. docs/performance.md has the method."""
